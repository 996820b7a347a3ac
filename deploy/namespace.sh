#!/bin/sh
# Makes the namespace `default` if it is not there. The server's port opens before it takes requests.
set -eu

for _ in $(seq 60); do
  temporal operator namespace describe --namespace default >/dev/null 2>&1 && exit 0
  temporal operator namespace create --namespace default --retention 2160h || sleep 2
done
exit 1

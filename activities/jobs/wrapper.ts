/** The script travels in this variable: on the command line, a command's `pkill -f sleep` would match it. */
export const WRAPPER_VARIABLE = 'QUERYLOOP_WRAPPER';

/**
 * Supervises one command with no worker alive. It needs only bash 3.2 and POSIX tools.
 *
 * Arguments: record, machine, timeout in ms, cap in KiB, tail in bytes, output file, error file (empty to merge
 * the streams), then the command. It prints `started`, or why not, and appends these lines to the record:
 *
 *     start PID STREAMS MACHINE   creating the record is the right to start, and only one creation succeeds
 *     (empty)                     a sign of life, for readers on other machines
 *     timeout | stopped           the wrapper ended the command
 *     exit CODE alone|survived    `survived`: children are still running, and may hold the output open
 *     cut                         a stream passed the cap, or the disk filled
 *     closed                      a stream has been saved to its end
 *
 * Its variables have a prefix because assigning to an exported name would change the command's environment.
 */
export const WRAPPER = String.raw`
unset ${WRAPPER_VARIABLE}
set +o posix
ql_record=$1 ql_machine=$2 ql_ms=$3 ql_cap=$4 ql_tail=$5 ql_out=$6 ql_err=$7 ql_ending= ql_streams=1
shift 7
[ -z "$ql_err" ] || ql_streams=2

ql_note() { echo "$*" >>"$ql_record"; }

# head -c would hold output back in a buffer. cat does not, and the file size limit ends it at the cap.
ql_capture() {
  PATH=/usr/bin:/bin:$PATH
  trap '' XFSZ TERM
  ulimit -f "$ql_cap"
  cat >|"$1" || {
    ql_note cut
    tail -c "$ql_tail" >|"$1.tail" || cat >/dev/null
  }
  ql_note closed
}

# Its input gets a line when the command has ended, and closes without one if the wrapper is killed.
ql_watch() {
  for ((ql_tick = 1; ql_ms > 0; ql_tick++, ql_ms -= 1000)); do
    ql_nap=1
    ((ql_ms >= 1000 || BASH_VERSINFO < 4)) || printf -v ql_nap 0.%03d "$ql_ms"
    read -t "$ql_nap" && return
    (($? > 128 || BASH_VERSINFO < 4)) && kill -0 $$ || break
    ((ql_tick % 3)) || ql_note
    [ ! -e "$ql_record.stop" ] || kill -TERM $$
  done
  kill -ALRM $$
  read -t 5 || kill -KILL -- "-$ql_pid"
}

# Some programs, timeout(1) among them, move into a process group of their own.
ql_groups() {
  echo "-$ql_pid"
  ps -A -o pid= -o ppid= -o pgid= | awk -v root="$ql_pid" '
    { parent[$1] = $2; group[$1] = $3 }
    END {
      for (pid in group)
        for (up = pid; up > 1; up = parent[up])
          if (group[up] == root) { if (!seen[group[pid]]++) print "-" group[pid]; break }
    }'
}

ql_end() {
  PATH=/usr/bin:/bin:$PATH
  ql_note "$ql_ending"
  set -- $(ql_groups)
  kill -TERM -- "$@"
  for ql_tick in 1 2 3 4 5 6 7 8; do
    kill -0 -- "$@" || break
    sleep 0.05
  done
  kill -KILL -- "$@"
  wait "$ql_pid"
}

# Handlers, because the command would inherit an ignored signal.
trap : PIPE
trap 'ql_ending=stopped' TERM
trap '[ -n "$ql_ending" ] || ql_ending=timeout' ALRM

set -C
{ echo "start $$ $ql_streams $ql_machine" >"$ql_record"; } 2>&1 || exit
exec 4> >(ql_capture "$ql_out") || exit
if [ -z "$ql_err" ]; then exec 5>&4; else exec 5> >(exec 4>&-; ql_capture "$ql_err") || exit; fi

set -m
"$@" >&4 2>&5 4>&- 5>&- &
ql_pid=$!
set +m
exec 4>&- 5>&- </dev/null
exec 6> >(ql_watch >/dev/null)
echo started

[ -n "$ql_ending" ] || wait "$ql_pid"
ql_code=$? ql_rest=alone
if [ -n "$ql_ending" ]; then
  ql_end
  ql_code=$?
elif kill -0 -- "-$ql_pid"; then
  ql_rest=survived
fi
ql_note "exit $ql_code $ql_rest"
echo >&6
`;

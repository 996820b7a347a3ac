# A queryloop worker. Build on it to add the compilers and tools that your projects need.
FROM node:24-bookworm-slim AS build
WORKDIR /opt/queryloop
COPY . .
# `npm ci` also builds.
RUN npm ci --no-audit --no-fund && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-bookworm-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates curl git procps \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/queryloop/package.json /opt/queryloop/
COPY --from=build /opt/queryloop/node_modules /opt/queryloop/node_modules
COPY --from=build /opt/queryloop/dist /opt/queryloop/dist
# The owner of the workspaces that are mounted.
ARG WORKER_UID=1000
RUN ln -s /opt/queryloop/dist/client/cli/main.js /usr/local/bin/queryloop \
  && test "$WORKER_UID" -ne 0 \
  && usermod --non-unique --uid "$WORKER_UID" node \
  && install -d -o node -g node -m 700 /var/lib/queryloop
USER node
WORKDIR /home/node
ENV QUERYLOOP_HOME=/var/lib/queryloop
ENTRYPOINT ["queryloop"]
CMD ["worker"]

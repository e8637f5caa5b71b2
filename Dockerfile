# Debian, not Alpine: Temporal's SDK needs glibc.
FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json tsconfig.build.json ./
COPY scripts scripts
COPY src src
RUN npm run build
# The image runs a worker, so Temporal's optional peers stay, at their locked versions.
RUN for name in activity testing worker workflow; do \
      npm pkg set "dependencies.@temporalio/$name=$(node -p "require('@temporalio/$name/package.json').version")"; \
    done \
  && npm pkg delete devDependencies \
  && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
# The SDK checks Temporal Cloud's certificate against the system's roots.
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY deploy/onceward.config.ts ./
USER node
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["worker"]

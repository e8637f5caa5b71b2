// The suites that are too slow for every change: they install the package, drive a browser, kill processes, wait out
// outages or search a large model.
const { projects, testTimeout } = require('./jest.config');

const servers = projects.find(({ displayName }) => displayName === 'servers');

// These run again with `temporal: false`, on a worker that takes its steps from the ledger.
const BOTH_WAYS = [
  ...['approvals', 'at-most-once', 'commands', 'delivery', 'deploys', 'errored', 'late-results'],
  ...['permits', 'not-sent-yet', 'stalls', 'telling', 'upkeep'],
];

// These run again in the Claude Agent SDK and Mastra, which are too slow to start for every change.
const EVERY_LOOP = ['no-rules-endings', 'no-rules-holds'];

module.exports = {
  testTimeout,
  maxWorkers: 3,
  projects: [
    { ...servers, displayName: 'release', testMatch: ['<rootDir>/test/release/**/*.test.ts'] },
    {
      ...servers,
      displayName: 'no-temporal',
      globals: { withoutTemporal: true },
      testMatch: BOTH_WAYS.map((name) => `<rootDir>/test/{servers,release}/${name}.test.ts`),
    },
    {
      ...servers,
      displayName: 'slow-loops',
      setupFilesAfterEnv: ['<rootDir>/test/support/agents/slow-loops.ts'],
      testMatch: EVERY_LOOP.map((name) => `<rootDir>/test/servers/${name}.test.ts`),
    },
  ],
};

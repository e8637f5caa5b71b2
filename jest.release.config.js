// The suites that are too slow for every change: they install the package, drive a browser, or start and kill processes.
const { projects, testTimeout } = require('./jest.config');

const servers = projects.find(({ displayName }) => displayName === 'servers');

// These run again with `temporal: false`, on a worker that takes its steps from the ledger.
const BOTH_WAYS = [
  ...['approvals', 'at-most-once', 'commands', 'delivery', 'deploys', 'errored', 'late-results'],
  ...['limits', 'not-sent-yet', 'stalls', 'telling', 'upkeep'],
];

module.exports = {
  testTimeout,
  maxWorkers: 3,
  projects: [
    { ...servers, displayName: 'release', testMatch: ['<rootDir>/test/release/**/*.test.ts'] },
    {
      ...servers,
      displayName: 'no-temporal',
      globals: { withoutTemporal: true },
      testMatch: BOTH_WAYS.map((name) => `<rootDir>/test/servers/${name}.test.ts`),
    },
  ],
};

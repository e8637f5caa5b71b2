// The suites that are too slow for every change: they install the package, drive a browser, or start and kill processes.
const { projects, testTimeout } = require('./jest.config');

const servers = projects.find(({ displayName }) => displayName === 'servers');

module.exports = {
  testTimeout,
  maxWorkers: 3,
  projects: [{ ...servers, displayName: 'release', testMatch: ['<rootDir>/test/release/**/*.test.ts'] }],
};

// The suites that are too slow for every change: they install the package, or start servers of their own.
const { projects, testTimeout } = require('./jest.config');

const servers = projects.find(({ displayName }) => displayName === 'servers');

module.exports = {
  testTimeout,
  maxWorkers: 2,
  projects: [{ ...servers, displayName: 'release', testMatch: ['<rootDir>/test/release/**/*.test.ts'] }],
};

const { paths } = require('./tsconfig.json').compilerOptions;

// AI SDK 7 has no CommonJS build.
const ESM_ONLY = '(ai|@ai-sdk|@workflow|zod/v4/(locales|core))';

const shared = {
  transform: { [`\\.ts$|/node_modules/${ESM_ONLY}/.*\\.js$`]: ['@swc/jest', { jsc: { target: 'es2022' } }] },
  transformIgnorePatterns: [`/node_modules/(?!${ESM_ONLY}/)`],
  moduleNameMapper: Object.fromEntries(
    Object.entries(paths).map(([name, [file]]) => [`^${name}$`, `<rootDir>/${file}`]),
  ),
  modulePathIgnorePatterns: ['<rootDir>/bench', '<rootDir>/dist', '<rootDir>/.onceward'],
};

module.exports = {
  testTimeout: 90_000,
  // Most tests wait on servers and timers, so files overlap well even on two cores.
  maxWorkers: 2,
  projects: [
    { ...shared, displayName: 'unit', testMatch: ['<rootDir>/test/unit/**/*.test.ts'] },
    {
      ...shared,
      displayName: 'servers',
      testMatch: ['<rootDir>/test/servers/**/*.test.ts'],
      testEnvironment: '<rootDir>/test/support/environment.js',
      globalSetup: '<rootDir>/test/support/global-setup.js',
      globalTeardown: '<rootDir>/test/support/global-teardown.js',
    },
  ],
};

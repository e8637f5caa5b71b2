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
  // Tests spend much of their time waiting on servers and timers, so it takes four files to keep two cores busy.
  maxWorkers: 4,
  testSequencer: '<rootDir>/test/support/sequencer.js',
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

const { builtinModules } = require('node:module');
const js = require('@eslint/js');
const { defineConfig, globalIgnores } = require('eslint/config');
const globals = require('globals');
const typescript = require('typescript-eslint');

const BROWSER = 'src/server/console/assets/*.js';
const DETERMINISM = 'Workflows are replayed in a sandbox: do this in an activity.';

module.exports = defineConfig(
  globalIgnores(['**/dist/', '**/.onceward/']),
  js.configs.recommended,
  typescript.configs.recommended,
  {
    rules: {
      eqeqeq: ['error', 'smart'],
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  {
    files: ['**/*.{js,cjs,mjs}'],
    ignores: [BROWSER],
    languageOptions: { globals: globals.node },
    rules: { '@typescript-eslint/no-require-imports': 'off' },
  },
  { files: [BROWSER], languageOptions: { globals: globals.browser } },
  {
    files: ['src/**/*.ts'],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: __dirname } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
    },
  },
  {
    files: ['src/workflows/**/*.ts'],
    rules: {
      'no-restricted-globals': [
        'error',
        ...['process', 'Buffer', 'fetch', 'require'].map((name) => ({ name, message: DETERMINISM })),
      ],
      'no-restricted-imports': [
        'error',
        {
          paths: builtinModules.map((name) => ({ name, message: DETERMINISM })),
          patterns: [{ group: ['node:*'], message: DETERMINISM }],
        },
      ],
    },
  },
);

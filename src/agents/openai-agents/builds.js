// OpenAI Agents has a build for each module format, and each knows only the tools that it made. This is JavaScript because
// the compiler would turn `import()` into `require`. The names are spelt out so that a bundler finds the app's own copy.
exports.builds = [
  { utilities: () => import('@openai/agents-core/utils/internal'), sdk: () => import('@openai/agents-core') },
  {
    utilities: async () => require('@openai/agents-core/utils/internal'),
    sdk: async () => require('@openai/agents-core'),
  },
];

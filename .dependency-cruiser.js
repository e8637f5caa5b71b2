/** What each folder of src/ may import, besides itself. src/index.ts is the entry point and belongs to none. */
const LAYERS = {
  domain: [],
  local: ['domain'],
  providers: ['domain'],
  ledger: ['domain'],
  telemetry: ['domain', 'ledger'],
  attempts: ['domain', 'ledger', 'telemetry'],
  activities: ['domain', 'ledger', 'attempts', 'workflows'],
  client: ['domain', 'ledger', 'telemetry', 'attempts', 'workflows', 'commands', 'agents'],
  commands: ['domain', 'ledger', 'client'],
  agents: ['domain', 'ledger', 'attempts', 'client', 'commands'],
  workers: ['domain', 'ledger', 'attempts', 'workflows', 'activities', 'client'],
  server: ['domain', 'client', 'commands', 'agents'],
  testing: ['domain', 'local', 'ledger', 'attempts', 'workflows', 'client', 'workers', 'providers'],
};

const rule = (name, from, to) => ({ name, severity: 'error', from, to });
const atRunTime = { dependencyTypesNot: ['type-only'] };

module.exports = {
  forbidden: [
    ...Object.entries(LAYERS).map(([folder, allowed]) =>
      rule(
        `${folder}-imports`,
        { path: `^src/${folder}/` },
        { path: '^src/', pathNot: `^src/(${[folder, ...allowed].join('|')})/` },
      ),
    ),
    rule(
      'workflows-import-only-types',
      { path: '^src/workflows/' },
      { pathNot: '^src/workflows/|node_modules/@temporalio/(workflow|common)/', ...atRunTime },
    ),
    rule(
      'activities-know-only-workflow-types',
      { path: '^src/activities/' },
      { path: '^src/workflows/', ...atRunTime },
    ),
    rule(
      'client-only-hands-out-turns-and-commands',
      { path: '^src/client/', pathNot: '^src/client/client.ts$' },
      { path: '^src/(agents|commands)/' },
    ),
    rule('attempts-know-no-temporal', { path: '^src/attempts/' }, { path: 'node_modules/@temporalio/' }),
    rule(
      'domain-does-no-io',
      { path: '^src/domain/' },
      { path: '^(node:)?(fs|net|https?|child_process|timers)\\b|node_modules/(pg|undici|@temporalio)/' },
    ),
    rule(
      'client-loads-no-worker',
      { path: '^src/(client|commands|agents)/' },
      { path: 'node_modules/@temporalio/worker/', ...atRunTime },
    ),
    rule('src-stands-alone', { path: '^src/' }, { path: '^(test|bench|examples|scripts)/' }),
    rule('no-cycles', { path: '^src/' }, { circular: true, viaOnly: atRunTime }),
    rule(
      'no-undeclared-packages',
      { path: '^src/' },
      { dependencyTypes: ['npm-no-pkg', 'npm-unknown'], dependencyTypesNot: ['npm-peer'] },
    ),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['require', 'node', 'default'] },
  },
};

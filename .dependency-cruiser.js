/** What each folder of src/ may import, besides itself. src/index.ts is the entry point and belongs to none. */
const LAYERS = {
  domain: [],
  ledger: ['domain'],
  activities: ['domain', 'ledger', 'workflows'],
  client: ['domain', 'ledger', 'workflows'],
  workers: ['domain', 'ledger', 'workflows', 'activities', 'client'],
  providers: ['domain'],
  server: ['domain', 'client'],
  testing: ['domain', 'ledger', 'workflows', 'activities', 'client', 'workers', 'providers', 'server'],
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
      'domain-does-no-io',
      { path: '^src/domain/' },
      { path: '^(node:)?(fs|net|https?|child_process|timers)\\b|node_modules/(pg|undici|@temporalio)/' },
    ),
    rule(
      'client-loads-no-worker',
      { path: '^src/client/' },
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

/** The folders of src/, lowest first. Each may import those before it, and none after. */
const ORDER = [
  ...['domain', 'ledger', 'telemetry', 'engine', 'queries', 'commands', 'agents', 'workflows', 'client'],
  ...['activities', 'workers', 'server', 'providers', 'local', 'testing', 'index', 'cli'],
];

const rule = (name, from, to) => ({ name, severity: 'error', from, to });
const atRunTime = { dependencyTypesNot: ['type-only'] };

module.exports = {
  forbidden: [
    ...ORDER.map((folder, index) =>
      rule(
        `${folder}-imports-nothing-above`,
        { path: `^src/${folder}/` },
        { path: '^src/', pathNot: `^src/(${ORDER.slice(0, index + 1).join('|')})\\b` },
      ),
    ),
    rule('stands-on-domain', { path: '^src/(providers|local)/' }, { path: '^src/', pathNot: '^src/($1|domain)/' }),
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
      'only-temporals-side-knows-it',
      { path: '^src/(ledger|telemetry|engine|queries|commands|agents|server)/' },
      { path: 'node_modules/@temporalio/' },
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
    rule('no-cycles', { path: '^src/' }, { circular: true }),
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

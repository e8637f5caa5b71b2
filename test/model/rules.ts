import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { transformSync } from '@swc/core';

const DOMAIN = join(__dirname, '../../src/domain');

const MODULES = [
  ...[
    'operation/apply',
    'operation/decide',
    'operation/evolve',
    'operation/outcome',
    'operation/gates',
    'operation/restore',
    'operation/runners',
    'operation/waiting',
    'action/policy',
  ],
  ...['admission/admit', 'admission/generations', 'admission/memory', 'admission/recognize'],
  ...['admission/apart', 'admission/identifiers', 'ending/judge', 'ending/request-log'],
  ...['mcp/requests', 'mcp/responses', 'mcp/tasks', 'mcp/declines', 'mcp/answers', 'mcp/servers'],
  ...['admission/conversation', 'admission/deliveries', 'admission/requests', 'admission/settings'],
  ...['admission/answered', 'admission/consent', 'admission/lifting', 'admission/responses', 'headline'],
  ...['ending/rules', 'ending/verdicts'],
];

export type Rules = typeof import('../../src/domain/operation/apply') &
  typeof import('../../src/domain/operation/decide') &
  typeof import('../../src/domain/operation/evolve') &
  typeof import('../../src/domain/operation/outcome') &
  typeof import('../../src/domain/operation/gates') &
  typeof import('../../src/domain/operation/restore') &
  typeof import('../../src/domain/operation/runners') &
  typeof import('../../src/domain/operation/waiting') &
  typeof import('../../src/domain/action/policy') &
  typeof import('../../src/domain/admission/admit') &
  typeof import('../../src/domain/admission/generations') &
  typeof import('../../src/domain/admission/memory') &
  typeof import('../../src/domain/admission/recognize') &
  typeof import('../../src/domain/admission/apart') &
  typeof import('../../src/domain/admission/identifiers') &
  typeof import('../../src/domain/admission/conversation') &
  typeof import('../../src/domain/admission/deliveries') &
  typeof import('../../src/domain/admission/requests') &
  typeof import('../../src/domain/admission/settings') &
  typeof import('../../src/domain/admission/answered') &
  typeof import('../../src/domain/admission/consent') &
  typeof import('../../src/domain/admission/lifting') &
  typeof import('../../src/domain/admission/responses') &
  typeof import('../../src/domain/headline') &
  typeof import('../../src/domain/ending/rules') &
  typeof import('../../src/domain/ending/verdicts') &
  typeof import('../../src/domain/ending/judge') &
  typeof import('../../src/domain/ending/request-log');

/** Most files are the same in every load. */
const compiled = new Map<string, string>();

function compile(source: string) {
  const jsc = { parser: { syntax: 'typescript' }, target: 'es2022' } as const;
  if (!compiled.has(source)) compiled.set(source, transformSync(source, { jsc, module: { type: 'commonjs' } }).code);
  return compiled.get(source)!;
}

/** Every write folds its history, and the search makes dozens of writes after each. */
function once(fold: Rules['fold']): Rules['fold'] {
  const states = new WeakMap<object, ReturnType<typeof fold>>();
  return (id, history) => states.get(history) ?? states.set(history, fold(id, history)).get(history)!;
}

/** One expression of a file in src/domain, and what stands in for it. */
export interface Edit {
  file: string;
  from: string;
  to: string;
}

/** Loads the product's own rules from source, with at most one expression replaced. */
export function loadRules(edit?: Edit): Rules {
  const modules = new Map<string, object>();
  let edited = false;

  function load(name: string): unknown {
    if (modules.has(name)) return modules.get(name);
    let source = readFileSync(join(DOMAIN, `${name}.ts`), 'utf8');
    if (edit && name === join(edit.file)) {
      const parts = source.split(edit!.from);
      edited = parts.length === 2;
      source = parts.join(edit!.to);
    }
    const exports = {};
    modules.set(name, exports);
    new Function('exports', 'require', compile(source))(exports, (path: string) =>
      path.startsWith('.') ? load(join(dirname(name), path)) : createRequire(__filename)(path),
    );
    if (name === 'operation/evolve') modules.set(name, { ...exports, fold: once((exports as Rules).fold) });
    return modules.get(name);
  }

  const rules = Object.assign({}, ...MODULES.map(load));
  if (edit && !edited) throw new Error(`src/domain/${edit.file}.ts no longer holds exactly one \`${edit.from}\``);
  return rules;
}

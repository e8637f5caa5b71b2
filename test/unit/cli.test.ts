import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseDevSettings } from '../../src/cli/dev-settings';
import { commandLogger } from '../../src/cli/logger';
import { startCli } from '../support/command';

async function failure(args: string[], files: Record<string, string> = {}, env = {}) {
  const cwd = await mkdtemp(join(tmpdir(), 'onceward cli #'));
  for (const [name, text] of Object.entries(files)) await writeFile(join(cwd, name), text);
  const { code, stdout, stderr } = await startCli(args, { cwd, env }).done;
  await rm(cwd, { recursive: true });
  expect({ code, stdout, stderr }).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(/^onceward: .*\n$/) });
  return stderr;
}

const EMPTY = 'export default { actions: [] };';
const ESM = { 'package.json': '{ "type": "module" }' };

test.each([
  ['TypeScript', { 'onceward.config.ts': `const actions: never[] = []; export default { actions };` }],
  ['TypeScript with top-level await', { ...ESM, 'onceward.config.ts': `await 0; ${EMPTY}` }],
  ['CommonJS', { 'onceward.config.js': 'module.exports = { actions: [] };' }],
  ['.mjs', { 'onceward.config.mjs': EMPTY }],
])('worker loads a config in %s, then asks for both settings', async (_name, files) => {
  expect(await failure(['worker'], files)).toMatch(/Set DATABASE_URL .* and TEMPORAL_ADDRESS/);
});

test('a setting in the config counts, and a blank one in the environment does not', async () => {
  const files = { 'other.mjs': `export default { actions: [], temporal: { address: 'given' } };` };
  const line = await failure(['worker', '--config', 'other.mjs'], files, { DATABASE_URL: ' ' });
  expect(line).toContain('Set DATABASE_URL');
  expect(line).not.toContain('TEMPORAL_ADDRESS');
});

test.each([
  ['no config for a worker', ['worker'], {}, /There is no onceward.config.ts .*Create one/],
  [
    'no Temporal',
    ['serve'],
    { 'onceward.config.mjs': `export default { databaseUrl: 'postgres://db' }` },
    /TEMPORAL_ADDRESS.*--no-temporal/,
  ],
  [
    'an error that would steer the terminal',
    ['dev'],
    { 'onceward.config.mjs': 'throw new Error("\\x1b[2J")' },
    /\\u001b\[2J/,
  ],
  ['a wrong path', ['dev', '--config', 'typo.ts'], {}, /There is no file .*typo.ts/],
  ['a syntax error', ['dev'], { 'onceward.config.ts': 'export default {' }, /Could not load .*config.ts:1:16/],
  ['a named export', ['dev'], { 'onceward.config.ts': 'export const actions = [];' }, /exports no actions/],
  [
    'a hook that is no function',
    ['proxy', '--', 'server'],
    { 'onceward.config.mjs': 'export default { onSettled: 1 }' },
    /onSettled: expected a function/,
  ],
  ['no database', ['migrate'], {}, /Set DATABASE_URL.*onceward dev.*\.onceward\/env/],
])('%s is one line that says what to do', async (_name, args, files, message) => {
  expect(await failure(args, files)).toMatch(message);
});

test("a server's command with no -- before it is told where that goes", async () => {
  const { code, stderr } = await startCli(['proxy', 'npx', '-y', 'server'], { cwd: tmpdir() }).done;
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/'-y'\n.*before --/) });
});

test("an operator's command writes a warning as a plain line, and leaves a flag to its answer", async () => {
  const logger = await commandLogger();
  const write = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
  logger.warn({ operationId: 'op_1', why: 'second_object' }, 'flagged');
  logger.warn({ operationId: 'op_1', error: 'no\x1b answer' }, 'Recording failed');
  const written = write.mock.calls.flat();
  write.mockRestore();
  expect(written).toEqual(['Warning: Recording failed (op_1: no\\u001b answer)\n']);
});

test.each(['\n', '\r\n', '\r', '\n  \n'])(
  '.onceward/env may be saved with a byte order mark, and %j between lines',
  (end) => {
    const text = `\ufeffDATABASE_URL=postgres://db${end}TEMPORAL_ADDRESS=here:7233${end}TEMPORAL_NAMESPACE=${end}`;
    expect(parseDevSettings(text)).toEqual({ databaseUrl: 'postgres://db', temporal: { address: 'here:7233' } });
  },
);

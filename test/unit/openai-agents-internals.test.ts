// Each internal of OpenAI Agents that the adapter reads, in the real SDK and in a copy in which it has changed.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';

const DIST = dirname(require.resolve('@openai/agents-core'));
const { version } = JSON.parse(readFileSync(join(DIST, '../package.json'), 'utf8'));

type Change = [file: string, from: string, to: string];

let changed: string | undefined;

/** The SDK and the adapter, loaded anew. */
function load(change?: Change) {
  jest.resetModules();
  // One load's provider does not know the next one's spans.
  Reflect.deleteProperty(globalThis, Symbol.for('openai.agents.core.traceProvider'));
  if (changed) jest.dontMock(changed);
  if (change) {
    const [file, from, to] = change;
    const path = (changed = join(DIST, file));
    const source = readFileSync(path, 'utf8');
    expect(source).toContain(from);
    const exports = {};
    let isLoading = false;
    jest.doMock(path, () => {
      // The SDK's files import each other in cycles.
      if (isLoading) return exports;
      isLoading = true;
      new Function('exports', 'require', source.replaceAll(from, to))(exports, (name: string) =>
        // eslint-disable-next-line @typescript-eslint/no-require-imports -- the copy loads the SDK's other files
        require(name.startsWith('.') ? join(dirname(path), name) : name),
      );
      return exports;
    });
  }
  const sdk = jest.requireActual<typeof import('@openai/agents-core')>('@openai/agents-core');
  sdk.setTraceProcessors([]);
  return { sdk, ...jest.requireActual<typeof import('onceward/openai-agents')>('onceward/openai-agents') };
}

const CALL = { type: 'function_call', callId: 'call_1', name: 'refund', arguments: '{}' } as const;

/** Calls a protected tool that the user has approved, and says whether the call got as far as its turn. */
async function callApproved({ sdk, protect }: ReturnType<typeof load>) {
  const write = jest.fn(async () => ({ status: 'refused', effect: 'none', message: '' }));
  const turn = { call() {}, write, approvals: { consentFor: () => ({}) } } as never;
  const own = sdk.tool({ name: 'refund', description: '', parameters: z.object({}), timeoutMs: 60_000, execute() {} });
  const [tool] = protect(turn, [own], {}, { approval: 'chat' });
  const context = new sdk.RunContext();
  context.approveTool(new sdk.RunToolApprovalItem(CALL, new sdk.Agent({ name: 'Support' })));
  const error = await tool.invoke(context, '{}', { toolCall: CALL }).then(
    () => undefined,
    ({ message }) => message,
  );
  return { error, calls: write.mock.calls.length };
}

const naming = (what: string) =>
  `@openai/agents-core ${version} has changed how it ${what}, so Onceward cannot protect its tools. Upgrade onceward, or install @openai/agents@0.20.0.`;

test('the installed SDK has every internal that the adapter reads', async () => {
  expect(await callApproved(load())).toEqual({ error: undefined, calls: 1 });
});

test("the checks leave nothing in the app's trace", async () => {
  const loaded = load();
  const [note, nothing] = [jest.fn(async () => {}), async () => {}];
  const rest = { onTraceEnd: nothing, onSpanEnd: nothing, shutdown: nothing, forceFlush: nothing };
  loaded.sdk.setTraceProcessors([{ onTraceStart: note, onSpanStart: note, ...rest }]);
  loaded.sdk.setTracingDisabled(false);
  await loaded.sdk.withTrace('own', () => callApproved(loaded));
  expect(note.mock.calls).toMatchObject([[{ name: 'own' }]]);
});

const PARSES = "parses a tool's arguments";
const CATCHES = "catches a tool's error";
const GUARDS = "runs a tool's guardrails";

// prettier-ignore
test.each<[string, string, Change]>([
  ['the parser is not exported', PARSES, ['utils/internal.js', '"prepareFunctionToolInput"', '"prepare"']],
  ['its result cannot be attached', PARSES, ['utils/internal.js', '"setFunctionToolPreparedInput"', '"attach"']],
  ['its result has another shape', PARSES, ['tool.js', 'value: parser(input)', 'data: parser(input)']],
  ['invoke parses for itself', PARSES, ['tool.js', 'preparedInput !== undefined &&', 'false &&']],
  ['invoke loses its mark', PARSES, ['tool.js', 'timeoutErrorFunction', 'onTimeout']],
  ['the span is kept elsewhere', CATCHES, ['tracing/context.js', 'core.asyncLocalStorage', 'core.storage']],
  ['the span gets other words', CATCHES, ['tool.js', 'Error running tool (non-fatal)', 'Tool failed']],
  ['the span names the tool otherwise', CATCHES, ['tool.js', 'tool_name: name', 'tool: name']],
  ['the error is caught in another way', CATCHES, ['tool.js', 'return _invoke(runContext, input, details).catch(', 'return ((work) => ({ catch: (handle) => work.catch(handle).then((output) => output) }))(_invoke(runContext, input, details)).catch(']],
  ['a namespace is under another key', "names a tool's namespace", ['toolIdentity.js', "'functionToolNamespace'", "'namespace'"]],
  ['invoke is called on a copy', GUARDS, ['tool.js', 'return tool.invoke(', 'return { ...tool }.invoke(']],
  ['guardrails are read from elsewhere', GUARDS, ['runner/toolExecution.js', 'toolRun.tool.outputGuardrails', '[]']],
  ['a timeout aborts with no reason', 'times a tool out', ['tool.js', 'abort(timeoutError)', 'abort()']],
  ['a yes to all needs a call ID', 'keeps approvals', ['runContext.js', 'isToolApproved(approval) {', 'isToolApproved(approval) { if (!approval.callId) return undefined;']],
])('no tool runs if %s', async (_, what, change) => {
  expect(await callApproved(load(change))).toEqual({ error: naming(what), calls: 0 });
});

describe("recordDenials reads a paused run's context", () => {
  function record({ sdk, recordDenials }: ReturnType<typeof load>) {
    return recordDenials(new sdk.RunState(new sdk.RunContext(), 'Refund it', new sdk.Agent({ name: 'Support' }), 1));
  }

  test('in the installed SDK', () => expect(record(load())).resolves.toBeUndefined());

  test('and fails if that has moved', () =>
    expect(record(load(['runState.js', 'this._context', 'this.context']))).rejects.toThrow(naming('keeps approvals')));
});

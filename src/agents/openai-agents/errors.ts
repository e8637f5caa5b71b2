// `tool()` of OpenAI Agents catches what `execute` throws and returns the text of its `errorFunction`, which looks like
// a success. The one sign of it is an error set on the current span, whether or not tracing is on.
import { AsyncLocalStorage } from 'node:async_hooks';
import { promiseHooks } from 'node:v8';

interface Span {
  setError(error: { message?: string; data?: { tool_name?: string } }): void;
}

type TraceStorage = AsyncLocalStorage<{ active?: boolean; span?: Span }>;

/** Where every copy of the SDK keeps the current span. Importing a second copy would reset the app's tracing. */
const TRACE_STORAGE = Symbol.for('openai.agents.core.asyncLocalStorage');

const traceStorage = (): TraceStorage =>
  ((globalThis as { [TRACE_STORAGE]?: TraceStorage })[TRACE_STORAGE] ??= new AsyncLocalStorage());

/** Keeps some work out of the app's trace. */
export const withoutTrace = <T>(work: () => T): T => traceStorage().run({ active: false }, work);

const CAUGHT = 'Error running tool (non-fatal)';

/** Stands for an error that the SDK caught. Its message is the text that the SDK made of it. */
export class CaughtError extends Error {
  readonly #original: unknown;

  constructor(
    readonly output: unknown,
    original?: unknown,
  ) {
    const text = typeof output === 'string' ? output : (JSON.stringify(output) ?? '');
    // The SDK's default text asks for the very thing that must not happen.
    super(text.replace(' Please try again.', ''));
    this.#original = original;
  }

  /**
   * What `execute` threw, if that could be seen. The SDK keeps its words from the model and the traces, so it is neither
   * a `cause` nor a field that a logger would print.
   */
  get original(): unknown {
    return this.#original;
  }
}

/** Calls `invoke`, and throws `CaughtError` if what it returns was made from an error. */
export async function throwIfCaught(name: string, invoke: () => Promise<unknown>): Promise<unknown> {
  const storage = traceStorage();
  const stored = storage.getStore();
  // Older versions have no `active`.
  const context = stored?.active === false ? undefined : stored;
  const span = context?.span ?? noSpan();

  let caught = false;
  const setError: Span['setError'] = (error) => {
    if (error.message === CAUGHT && error.data?.tool_name === name) caught = true;
    span.setError(error);
  };
  // Calls may share a span, so each watches it through a proxy of its own.
  const watched = new Proxy(span, {
    get(target, key) {
      if (key === 'setError') return setError;
      const value: unknown = Reflect.get(target, key);
      return typeof value === 'function' ? value.bind(target) : value;
    },
    set: (target, key, value) => Reflect.set(target, key, value),
  });

  const { returned, lastHandled } = start(() => storage.run({ ...context, active: true, span: watched }, invoke));
  let original: unknown;
  // A promise runs its handlers in order, so if this is the error that the SDK caught, it has just said so.
  lastHandled?.catch((error: unknown) => {
    if (caught) original = error;
  });

  const output = await returned;
  if (caught) throw new CaughtError(output, original);
  return output;
}

/**
 * The SDK hands the error only to its `errorFunction`, which is out of reach. But the last thing that its `invoke` does
 * before it returns is to call `catch` on the promise of the tool's work, and Node tells us which promise that is.
 * This only looks on: if `invoke` is built in another way, the error stays unknown.
 */
function start(invoke: () => Promise<unknown>): { returned: Promise<unknown>; lastHandled?: Promise<unknown> } {
  let lastHandled: Promise<unknown> | undefined;
  const stop = promiseHooks.onInit((_promise, parent) => {
    lastHandled = parent ?? lastHandled;
  });
  try {
    const returned = invoke();
    return { returned, lastHandled };
  } finally {
    stop();
  }
}

/**
 * At a tool's `timeoutMs` the runner tells the model that it timed out, and drops what comes later. That must be doubt:
 * a late success would let the model's next wording through as a further write.
 */
export function timeoutOf(signal: AbortSignal | undefined): Promise<never> {
  return new Promise((_, reject) => {
    signal?.addEventListener('abort', () => {
      // By its fields, because a bundler may rename the SDK's `ToolTimeoutError`.
      if ('timeoutMs' in Object(signal.reason) && 'toolName' in signal.reason) reject(signal.reason);
    });
  });
}

/** What the SDK reads of a span, for a run that has none. */
function noSpan(): Span {
  const span = { spanId: 'no-op', traceId: 'no-op', spanData: {}, clone: () => undefined, setError: () => {} };
  return span;
}

import type { Receipt } from '../domain/action/definition';
import { messageOf, NoEffectError } from '../domain/errors';

/** The part of a tool's rule that judges how a run ended. */
interface Judge {
  noEffect?(ending: { error?: unknown; result?: unknown }): boolean;
}

export interface Runnable<Output> {
  /** Calls the real tool. It is called once for each attempt, behind the fence. */
  run(): Output | Promise<Output>;
  /** If it has aborted by the time that the fence is won, nothing is run. */
  signal?: AbortSignal;
  /** Whether a throw is the framework's way to pause. The tool did nothing then, and the same call may run later. */
  interrupts?(error: unknown): boolean;
}

export type Ending<Output> = { kind: 'returned'; value: Output } | { kind: 'threw'; error: unknown };

/** Runs a protected tool for each attempt of one call, and remembers how the latest attempt ended. */
export class ToolRun<Output> {
  ending?: Ending<Output>;
  succeeded = false;
  /** The text of an error that left doubt. */
  doubt?: string;
  #interrupted = false;

  constructor(
    private readonly rule: Judge,
    private readonly call: Runnable<Output>,
  ) {}

  get isOver(): boolean {
    return this.#interrupted || this.call.signal?.aborted === true;
  }

  async attempt(): Promise<Receipt> {
    const { signal, run, interrupts } = this.call;
    if (signal?.aborted) {
      this.ending = { kind: 'threw', error: signal.reason };
      throw new NoEffectError('The run was aborted before the tool started', { retryable: true });
    }
    let value: Output;
    try {
      value = await run();
    } catch (error) {
      this.ending = { kind: 'threw', error };
      this.#interrupted = interrupts?.(error) === true;
      if (this.#interrupted) throw new NoEffectError('The tool paused its run', { retryable: true });
      if (provesNoEffect(this.rule, { error })) throw new NoEffectError(messageOf(error));
      if ((Object(error) as Error).name !== 'NoEffectError') this.doubt = messageOf(error);
      throw error;
    }
    this.ending = { kind: 'returned', value };
    if (provesNoEffect(this.rule, { result: value }))
      throw new NoEffectError('The result says that the tool did nothing');
    this.succeeded = true;
    return { result: value };
  }
}

/** A `noEffect` written for results may throw when given an error, or the other way round. A throw proves nothing. */
export function provesNoEffect(rule: Judge, ending: { error?: unknown; result?: unknown }): boolean {
  try {
    return rule.noEffect?.(ending) === true;
  } catch {
    return false;
  }
}

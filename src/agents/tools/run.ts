import { currentWire, type Wire } from '../../engine/wire/outgoing';
import type { Receipt } from '../../domain/action/definition';
import { wordsOf } from '../../domain/ending/complaint';
import type { Ending as Said } from '../../domain/ending/evidence';
import { judge, type Evidence, type Verdict } from '../../domain/ending/judge';
import { ErroredAttempt, NoEffectError, UncertainError } from '../../domain/errors';
import { processWide } from '../../domain/process-wide';
import { KeptInput } from './kept-input';

/** What a tool's rule says about how a run ended. */
export interface Judging {
  noEffect?(ending: Said): boolean;
  /** An error that does not say how far the tool got is doubt. */
  isStrict: boolean;
}

export interface Runnable<Output> {
  /** As the tool would get it. It need not be JSON. */
  input: unknown;
  /** Calls the real tool. It is called once for each attempt, behind the fence, with a copy of the input. */
  run(input: unknown): Output | Promise<Output>;
  /** If it has aborted by the time that the fence is won, nothing is run. */
  signal?: AbortSignal;
  /** Whether a throw is the framework's way to pause, after which the tool is run again from its start. */
  interrupts?(error: unknown): boolean;
  /** The tool's own error or result, where a framework has wrapped it. */
  unwrap?(ending: Said): Said;
  /** Takes secrets out of the tool's words, before they are stored or shown in an answer. */
  redact?(words: string): string;
}

export type Ending<Output> = { kind: 'returned'; value: Output } | { kind: 'threw'; error: unknown };

export async function endingOf<Output>(run: () => Output | Promise<Output>): Promise<Ending<Output>> {
  try {
    return { kind: 'returned', value: await run() };
  } catch (error) {
    return { kind: 'threw', error };
  }
}

/** How an attempt ended. */
export interface Judged<Output> {
  ending: Ending<Output>;
  verdict: Verdict;
  /** What the tool said, unless it succeeded. */
  words?: string;
  interrupted?: boolean;
  /** Its HTTP client tried to send an unsure write again. */
  stoppedResend?: boolean;
}

/** The errors that a wrapped tool has thrown to the tool that called it, with that tool's wire. */
const passedUp = processWide('passedUp', () => new WeakMap<object, Wire | undefined>());

/** An inner tool's `NoEffectError` says nothing of what the tool that called it has done. */
export function notePassedUp(error: unknown): void {
  if (error === Object(error)) passedUp.set(error as object, currentWire());
}

/** Runs a protected tool for each attempt of one call, and remembers how the latest attempt ended. */
export class ToolRun<Output> {
  latest?: Judged<Output>;
  #input?: KeptInput;

  constructor(
    private readonly rule: Judging,
    private readonly call: Runnable<Output>,
  ) {}

  /** The input as it was when this was first read. */
  get input(): KeptInput {
    return (this.#input ??= new KeptInput(this.call.input));
  }

  get isOver(): boolean {
    return this.latest?.interrupted === true || this.call.signal?.aborted === true;
  }

  /** The action's `execute`: it gives the result of a success, and throws the verdict on anything else. */
  async attempt(): Promise<Receipt> {
    const { signal, run, interrupts, unwrap, redact } = this.call;
    if (signal?.aborted) {
      this.latest = { ending: { kind: 'threw', error: signal.reason }, verdict: { status: 'failed' } };
      throw new NoEffectError('The run was aborted before the tool started', { retryable: true });
    }
    this.latest = undefined;
    const input = this.input.toSend();
    const ending = await endingOf(() => run(input));

    const given: Said = ending.kind === 'threw' ? { error: ending.error } : { result: ending.value };
    const own = unwrap?.(given) ?? given;
    const interrupted = ending.kind === 'threw' && interrupts?.(ending.error) === true;
    const evidence = this.#evidence(given, own, interrupted);
    const verdict = judge(evidence);
    if (verdict.status === 'succeeded') {
      this.latest = { ending, verdict };
      return given;
    }

    // A framework that has replaced an error's words means to keep them from the model.
    const said = interrupted ? 'The tool paused its run' : wordsOf('error' in given ? given : own);
    const words = redact?.(said) ?? said;
    this.latest = { ending, verdict, words, interrupted, stoppedResend: currentWire()?.stoppedResend };
    if (verdict.status === 'errored') throw new ErroredAttempt(words, verdict.why);
    const { retryable, replayed, keySpent, requestId, retryAfter } = Object(evidence.said && own.error);
    if (verdict.status === 'unknown') throw new UncertainError(words, { keySpent, requestId, retryAfter });
    throw new NoEffectError(words, { retryable: retryable || interrupted, replayed, keySpent, requestId, retryAfter });
  }

  #evidence(given: Said, own: Said, interrupted: boolean): Evidence {
    const { rule } = this;
    const wire = currentWire();
    return {
      ending: own,
      input: this.input.plain,
      writes: wire?.writes() ?? [],
      said: saidBy(own.error, wire),
      interrupted,
      noEffect:
        rule.noEffect && (provesNoEffect(rule, given) || (own.error !== given.error && provesNoEffect(rule, own))),
      isStrict: rule.isStrict,
    };
  }
}

/** By name, because the tool may have been built on another copy of this package. */
function saidBy(error: unknown, wire: Wire | undefined): Evidence['said'] {
  const { name } = Object(error) as Error;
  if (name === 'UncertainError') return 'uncertain';
  const isPassedUp = passedUp.has(error as object) && passedUp.get(error as object) === wire;
  return name === 'NoEffectError' && !isPassedUp ? 'no_effect' : undefined;
}

/** A `noEffect` written for results may throw when given an error, or the other way round. A throw proves nothing. */
export function provesNoEffect(rule: Pick<Judging, 'noEffect'>, ending: Said): boolean {
  try {
    return rule.noEffect?.(ending) === true;
  } catch {
    return false;
  }
}

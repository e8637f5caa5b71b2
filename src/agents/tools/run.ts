import { currentWire, type Wire } from '../../engine/wire/outgoing';
import type { Receipt } from '../../domain/action/definition';
import { wordsOf } from '../../domain/ending/complaint';
import type { Ending } from '../../domain/ending/evidence';
import { judge, saidBy, type Evidence, type Verdict } from '../../domain/ending/judge';
import { provesNoEffect } from '../../domain/ending/rules';
import { errorFor, ownEndingSaysAll } from '../../domain/ending/verdicts';
import { NoEffectError } from '../../domain/errors';
import { processWide } from '../../domain/process-wide';
import type { TurnResult } from '../answers/results';
import type { Write } from '../turns/write';
import { KeptInput } from './kept-input';
import type { ProtectedTool } from './rules';

/** A call of a protected tool. Its `wait` is by default the tool's timeout, past which the answer is `pending`. */
export interface ToolCall<Output> extends Omit<Write, 'action' | 'readInput'> {
  /** As the tool would get it. It need not be JSON. */
  input: unknown;
  /** Calls the real tool. It is called once for each attempt, behind the fence, with a copy of the input. */
  run(input: unknown): Output | Promise<Output>;
  /** If it has aborted by the time that the fence is won, nothing is run. */
  signal?: AbortSignal;
  /** Whether a throw is the framework's way to pause, after which the tool is run again from its start. */
  interrupts?(error: unknown): boolean;
  /** The tool's own error or result, where a framework has wrapped it. */
  unwrap?(ending: Ending): Ending;
  /** Takes secrets out of the tool's words, before they are stored or shown in an answer. */
  redact?(words: string): string;
}

export type Returned<Output> = { kind: 'returned'; value: Output } | { kind: 'threw'; error: unknown };

export async function tryRun<Output>(run: () => Output | Promise<Output>): Promise<Returned<Output>> {
  try {
    return { kind: 'returned', value: await run() };
  } catch (error) {
    return { kind: 'threw', error };
  }
}

interface LatestAttempt<Output> {
  returned: Returned<Output>;
  verdict: Verdict;
  /** What the tool said, unless it succeeded. */
  words?: string;
  interrupted?: boolean;
  /** Its HTTP client tried to send an unsure write again. */
  stoppedResend?: boolean;
}

interface Judgement {
  verdict: Verdict;
  evidence: Evidence;
  given: Ending;
  words?: string;
}

/** The errors that a wrapped tool has thrown to the tool that called it, with that tool's wire. */
const passedUp = processWide('passedUp', () => new WeakMap<object, Wire | undefined>());

export function notePassedUp(error: unknown): void {
  if (error === Object(error)) passedUp.set(error as object, currentWire());
}

/** Runs a protected tool for each attempt of one call, and remembers how the latest attempt ended. */
export class ToolRun<Output> {
  latest?: LatestAttempt<Output>;
  #input?: KeptInput;

  constructor(
    readonly tool: ProtectedTool,
    readonly call: ToolCall<Output>,
  ) {}

  /** The input as it was when this was first read. */
  get input(): KeptInput {
    return (this.#input ??= new KeptInput(this.call.input));
  }

  get isOver(): boolean {
    return this.latest?.interrupted === true || this.call.signal?.aborted === true;
  }

  /** The tool's own result or error, if that is all that the model needs to know. */
  ownEnding(answer: TurnResult): Returned<Output> | undefined {
    if (!this.latest) return undefined;
    const { returned, verdict } = this.latest;
    return ownEndingSaysAll(verdict, returned.kind === 'threw', answer) ? returned : undefined;
  }

  /** The action's `execute`: it gives the result of a success, and throws the verdict on anything else. */
  async attempt(): Promise<Receipt> {
    const { signal, run } = this.call;
    if (signal?.aborted) {
      this.latest = { returned: { kind: 'threw', error: signal.reason }, verdict: { status: 'failed' } };
      throw new NoEffectError('The run was aborted before the tool started', { retryable: true });
    }
    this.latest = undefined;
    const input = this.input.toSend();
    const returned = await tryRun(() => run(input));

    const wire = currentWire();
    const { verdict, words, evidence, given } = this.judge(returned, this.input.plain, wire);
    if (words === undefined) {
      this.latest = { returned, verdict };
      return given;
    }
    this.latest = { returned, verdict, words, interrupted: evidence.interrupted, stoppedResend: wire?.stoppedResend };
    throw errorFor(verdict, evidence, words);
  }

  /** How the tool ended. There are `words` unless it succeeded. */
  judge(returned: Returned<Output>, input: unknown, wire: Wire | undefined): Judgement {
    const { rule } = this.tool;
    const { interrupts, unwrap, redact } = this.call;
    const given: Ending = returned.kind === 'threw' ? { error: returned.error } : { result: returned.value };
    const own = unwrap?.(given) ?? given;
    const interrupted = returned.kind === 'threw' && interrupts?.(returned.error) === true;
    const evidence: Evidence = {
      ending: own,
      input,
      writes: wire?.writes() ?? [],
      said: saidBy(own.error, passedUp.has(own.error as object) && passedUp.get(own.error as object) === wire),
      interrupted,
      noEffect:
        rule.noEffect && (provesNoEffect(rule, given) || (own.error !== given.error && provesNoEffect(rule, own))),
      isStrict: rule.isStrict,
    };
    const verdict = judge(evidence);
    if (verdict.status === 'succeeded') return { verdict, evidence, given };

    // A framework that has replaced an error's words means to keep them from the model.
    const said = interrupted ? 'The tool paused its run' : wordsOf('error' in given ? given : own);
    return { verdict, evidence, given, words: redact?.(said) ?? said };
  }
}

// One observed call of a wrapped tool. It only looks on: whatever goes wrong here, the tool runs as if it were not wrapped.
import { randomUUID } from 'node:crypto';
import type { Action } from '../../domain/action/definition';
import { toIdentifier } from '../../domain/action/receipt';
import { fateOfCall } from '../../domain/ending/judge';
import type { SeenRequest } from '../../domain/ending/request';
import { OncewardError } from '../../domain/errors';
import { carriesKey, readEndingOf } from '../../domain/observing/hints';
import type { Cause } from '../../domain/operation/outcome';
import { describe } from '../../engine/attempts/send';
import type { NotedCall } from '../../engine/observing/noted';
import { beginWatch, currentWire, type Watching } from '../../engine/wire/outgoing';
import { bind } from '../tools/rules';
import { notePassedUp, type Returned, type ToolRun } from '../tools/run';
import type { Following, ObservedTurn } from './turn';

type End = NonNullable<NotedCall['end']>;

export class ObservedCall<Output> {
  /** Also the call's idempotency key, which is as long as an operation's. No other call has it. */
  readonly id = `ob_${randomUUID().replaceAll('-', '')}`;
  readonly #began = performance.now();
  readonly #seen: Pick<End, 'resends' | 'keySeen' | 'readHost' | 'readEnding'> = { resends: 0 };
  readonly #watching?: Watching;
  readonly #endCall?: (fate: ReturnType<typeof fateOfCall>) => void;
  #following?: Following;
  #isRecorded = false;

  constructor(
    turn: ObservedTurn,
    private readonly run: ToolRun<Output>,
  ) {
    const { action } = run.tool;
    const outer = currentWire();
    // Inside an action, the tool stays a part of that attempt, whose key and whose stop on resends must still reach it.
    if (!outer || outer.isOnlyObserved) {
      this.#endCall = outer?.beginCall();
      this.#watching = this.#watch(action);
    }
    try {
      if (turn.canNote(action.name)) this.#following = this.#note(turn);
    } catch {
      // Such as a history whose getters throw.
      turn.drop(action.name);
    }
  }

  /** Runs a part of the tool. */
  enter<T>(work: () => T): T {
    return this.#watching ? this.#watching.enter(work) : work();
  }

  /** Says how the tool ended, once. It gives the status that the guard would have recorded. */
  end(returned: Returned<Output>): End['status'] {
    const { action } = this.run.tool;
    const { timeout, contract, hasLookup } = action.policy;
    const endedAt = performance.now();
    const { status, cause, words } = this.#judge(returned);
    this.#watching?.end();
    if (returned.kind === 'threw') notePassedUp(returned.error);
    this.#endCall?.(fateOfCall({ status, error: cause ? { code: cause, message: '' } : undefined }, true));

    const isInDoubt = status === 'unknown' || endedAt - this.#began > timeout;
    const pages = isInDoubt && contract.keyRetention === 0 && !hasLookup;
    const kept = this.#watching?.wire.kept();
    const requests = kept?.length ? kept : undefined;
    if (this.run.call.signal?.aborted) this.lost();
    this.#following?.ended({ ...this.#seen, status, cause, words, endedAt, pages, requests });
    return status;
  }

  /** The model will not get its result. */
  lost(): void {
    this.#following?.lost();
  }

  #note(turn: ObservedTurn): Following | undefined {
    const { run } = this;
    const { history, toolCallId, proxy } = run.call;
    let input: NotedCall['input'];
    try {
      // The tool may change its input, so this cannot wait. It shares the texts, and writing them out is left for later.
      input = { snapshot: run.input.plain, size: run.input.size };
      this.#isRecorded = true;
    } catch (error) {
      // Not a getter's own words, which may quote an input whose subjects are not known.
      input = { problem: error instanceof OncewardError ? error.message : 'Invalid input: reading it threw an error' };
    }
    const action = withAnswers(bind(run.tool.action, this.#isRecorded ? () => run.input.get() : fails));
    const outdated = proxy?.outdated as NotedCall['outdated'];
    return turn.note({ id: this.id, action, input, history, outdated, toolCallId: toIdentifier(toolCallId) });
  }

  #watch({ policy, harmless }: Action): Watching {
    const { id } = this;
    const seen = this.#seen;
    const hasKeys = policy.contract.keyRetention > 0;
    let signal: AbortSignal | undefined;
    const attempt = {
      ...{ idempotencyKey: id, operationId: id, attempt: 1 },
      // It never aborts. Most tools do not read it, and it is costly to make.
      get signal(): AbortSignal {
        return (signal ??= new AbortController().signal);
      },
    };
    function onWrite(request: SeenRequest): void {
      if (hasKeys) seen.keySeen ||= carriesKey(request, id);
      seen.readEnding ??= readEndingOf(request);
      if (seen.readEnding) seen.readHost ??= request.url.host;
    }
    return beginWatch(attempt, { hasKeys, harmless, onlooker: { onWrite, onResend: () => void seen.resends++ } });
  }

  #judge(returned: Returned<Output>): Pick<End, 'status' | 'cause' | 'words'> {
    try {
      const input = this.#isRecorded ? this.run.input.plain : undefined;
      const { verdict, words, evidence } = this.run.judge(returned, input, this.#watching?.wire);
      const paused: Cause | null = verdict.status === 'failed' && evidence.interrupted ? 'call_over' : null;
      const cause = verdict.status === 'errored' ? verdict.why : paused;
      return { status: verdict.status, cause, words: words && describe(words, undefined).message };
    } catch {
      // The guard takes a result that it cannot read for doubt.
      return { status: 'unknown', cause: null };
    }
  }
}

/**
 * The action with its rules asked now, since they may read a closure that will have changed when the call is weighed.
 * It keeps none of the application's functions, and so none of what they hold.
 */
function withAnswers(action: Action): Action {
  const [target, key, subjects] = [action.target, action.key, action.subjects].map((rule) => rule && answerOf(rule));
  return { ...action, target, key, subjects, lookup: undefined, harmless: undefined, limit: undefined } as Action;
}

function answerOf(rule: (input: unknown) => unknown): () => unknown {
  try {
    const answer = rule(undefined);
    if (answer instanceof Promise) answer.catch(() => {});
    return () => answer;
  } catch {
    return fails;
  }
}

function fails(): never {
  throw new Error('The rule threw');
}

// Observing must not fail a run, so options that the guard would refuse still give a turn. Its wrapped tools run, and
// are noted as refused. Actions are guarded even here, and under made-up IDs they could be done twice, so none is made.
import { randomUUID } from 'node:crypto';
import { OncewardError } from '../../domain/errors';
import { name } from '../../domain/fields';
import { adviseOnce } from '../../engine/advice';
import type { Context } from '../../engine/context';
import { observerOf } from '../../engine/observing/observer';
import { misnamed } from '../answers/refusals';
import type { TurnResult, Withdrawal } from '../answers/results';
import { Approvals } from '../turns/approvals';
import type { SavedTurn } from '../turns/saved-turn';
import { Turn, type TurnOptions } from '../turns/turn';
import { TurnState } from '../turns/turn-state';

const ADVICE =
  'A turn has invalid options. Its wrapped tools run and its actions are refused. Without `observe`, client.turn would throw.';

/** Throws `invalid_input` for bad options, unless the client observes. */
export function beginTurn(context: Context, given: TurnOptions): Turn {
  try {
    return new Turn(context, given);
  } catch (error) {
    if (!observerOf(context) || !(error instanceof OncewardError)) throw error;
    const { invalid } = Object(given) as { invalid?: unknown };
    const problem = typeof invalid === 'string' ? invalid : error.message;
    adviseOnce(context, 'invalid turn', { error: problem }, ADVICE);
    return new InvalidTurn(context, usablePartOf(given), problem);
  }
}

/** What is valid is kept, so that the report can show whose calls these were, and an erasure can reach them. */
function usablePartOf(given: unknown): TurnOptions {
  const { tenant, conversationId, requestId, actor, subjects } = Object(given) as TurnOptions;
  const isName = (value: unknown): boolean => name.safeParse(value).success;
  const idOf = (value: string): string => (isName(value) ? value : `(invalid) ${randomUUID()}`);
  return {
    tenant: isName(tenant) ? tenant : '(invalid)',
    conversationId: idOf(conversationId),
    requestId: idOf(requestId),
    actor,
    subjects: [subjects ?? []].flat().filter(isName).slice(0, 100),
  };
}

class InvalidTurn extends Turn {
  readonly #problem: string;
  readonly #approvals: Approvals;

  constructor(context: Context, options: TurnOptions, problem: string) {
    super(context, options);
    this.#problem = problem;
    this.#approvals = new NoApprovals(new TurnState(context, options));
    this.observed?.refuse(problem);
  }

  override get approvals(): Approvals {
    return this.#approvals;
  }

  override async write(): Promise<TurnResult> {
    return misnamed(this.#problem);
  }

  override async cancel(): Promise<Withdrawal> {
    return { cancelled: false, message: misnamed(this.#problem).message };
  }

  /** An empty list would say that nothing had been done in the real conversation. */
  override async status(): Promise<never> {
    throw new OncewardError('invalid_input', this.#problem);
  }

  override async finish(): Promise<void> {}

  /** No valid turn has this field, so it is resumed as an invalid one. */
  override toJSON(): SavedTurn & { invalid: string } {
    return { ...super.toJSON(), invalid: this.#problem };
  }
}

/** A question would make an operation. */
class NoApprovals extends Approvals {
  override async isNeeded(): Promise<boolean> {
    return false;
  }

  override async deny(): Promise<undefined> {
    return undefined;
  }
}

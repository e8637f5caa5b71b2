// The AI SDK and OpenAI Agents ask whether a call needs approval before they run it, and never run one that is denied.
import { runUntilRest } from '../../engine/run';
import { consentOf, wasDeniedInTime, type Consent, type Said } from '../../domain/admission/consent';
import { mayDecide } from '../../domain/admission/conversation';
import { noteAnswer } from '../../domain/admission/memory';
import { outcomeOf } from '../../ledger/operations/read';
import { CallQueue, type Place } from './queue';
import type { TurnResult } from '../answers/results';
import { deniedTooLate, denialUnheard, answerFor } from '../answers/outcomes';
import type { TurnState } from './turn-state';
import { admitWrite, freezeWrite, type Write } from './write';
import { questionAbout, recordAnswer } from './questions';

/** Where a tool with `approval: 'chat'` keeps what records a no. A copy made by spreading has it too. */
export const DENY = Symbol.for('onceward.deny');

/** A turn's side of approvals that a framework settles outside the call itself. */
export class Approvals {
  readonly #state: TurnState;
  readonly #queue = new CallQueue();
  readonly #behindQuestion = new Set<string | undefined>();

  /** With `observes`, nobody is asked about a wrapped tool's call. */
  constructor(
    state: TurnState,
    private readonly observes = false,
  ) {
    this.#state = state;
  }

  /**
   * Whether the user must be asked about a call. If so its operation is made now, so that the answer can only be for
   * this payload. Nothing is sent, and it never rejects: the call itself will meet the same error, and answer it.
   */
  isNeeded(write: Write): Promise<boolean> {
    if (this.#isOnlyObserved(write)) return Promise.resolve(false);
    const check = async ({ failedAhead }: Place): Promise<boolean> => {
      if ((await failedAhead).length === 0) return this.#raiseQuestion(write).catch(() => false);
      this.#behindQuestion.add(write.toolCallId);
      return false;
    };
    return this.#queue.add(write.history, check, (isAsked) => (isAsked ? {} : undefined));
  }

  /** Ask once a call. The framework would run "you were refunded" at once, while the refund before it waits for the user. */
  consentFor(toolCallId: string | undefined, said?: Said): Consent {
    const isBehindQuestion = this.#behindQuestion.delete(toolCallId);
    return said ? consentOf(said) : { isBehindQuestion };
  }

  /** Records the user's no. It gives how the call's operation then stands, if it has one, and never rejects. */
  async deny(write: Write, reason?: unknown): Promise<TurnResult | undefined> {
    const state = this.#state;
    if (this.#isOnlyObserved(write)) return undefined;
    try {
      const admitted = await admitWrite(state, freezeWrite(state, write), { claimIf: () => false });
      if (admitted.kind !== 'repeat' || !mayDecide(admitted.operation, state.position.conversation)) return undefined;
      const outcome = outcomeOf(await recordAnswer(state, admitted.operation, { approved: false, reason }));
      noteAnswer(state.memory, outcome);
      return wasDeniedInTime(outcome) ? answerFor(outcome) : deniedTooLate(outcome);
    } catch (error) {
      // Arguments that cannot be read made no operation.
      return (Object(error) as { code?: string }).code === 'invalid_input' ? undefined : denialUnheard();
    }
  }

  #isOnlyObserved({ action }: Write): boolean {
    return this.observes && action.policy.callerOnly === true;
  }

  async #raiseQuestion(write: Write): Promise<boolean> {
    const state = this.#state;
    const { action, toolCallId } = write;
    if (!action.needsApproval && !state.asks) return false;
    const claimIf = (needsApproval: boolean): boolean => needsApproval;
    const call = freezeWrite(state, write);
    // An offer that is taken here only becomes a question.
    const admitted = await admitWrite(state, call, { again: state.memory.offer, claimIf });
    if (admitted.kind !== 'new' && admitted.kind !== 'repeat') return false;
    if (admitted.kind === 'new')
      await runUntilRest(state.context, admitted.operation, { wait: 0, action, isNew: true });

    const question = await questionAbout(state, admitted.operation, toolCallId);
    if (question) state.questions.set(question.operationId, question);
    return question !== undefined;
  }
}

/** What the model must hear in place of the framework's "it was denied", where that is not the whole truth. */
export function correctionOf(denied: TurnResult | undefined): string | undefined {
  return denied && !wasDeniedInTime(denied) ? JSON.stringify(denied) : undefined;
}

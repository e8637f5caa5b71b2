import type { Answer } from './answers';
import { Recent } from './recent';

interface Call {
  tool: string;
  conversationId: string;
}

/** Which errors another tool's write has followed. The ledger cannot say: it never hears of a call that is passed on. */
export class StandingErrors {
  /** The call that showed each error which no such write has followed yet. Forgetting one costs the model one more step. */
  readonly #standing = new Recent<string, Call>();
  readonly outdated = new Recent<string, true>();

  /** The host has been given this answer. */
  noteDelivered(call: Call, answer: Answer): void {
    const { operationId, status } = (answer.status === 'refused' && answer.earlier) || answer;
    if (operationId && status === 'errored' && !this.outdated.has(operationId)) this.#standing.set(operationId, call);
  }

  /**
   * A call that is not read-only has arrived. Call what this returns if it succeeds. It can only be a response to the
   * errors that its own conversation has been given by now.
   */
  noteWrite({ tool, conversationId }: Call): () => void {
    const before = [...this.#standing].filter(([, one]) => one.tool !== tool && one.conversationId === conversationId);
    return () => {
      for (const [operationId] of before) {
        this.#standing.delete(operationId);
        this.outdated.set(operationId, true);
      }
    };
  }
}

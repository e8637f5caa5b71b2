// Whether the user said no to a question that the server asked during a write.
import { Recent } from './recent';

/** `declined` is a form that was turned down or dismissed, or not confirmed. `answered` has a no to something else. */
export type Decline = 'declined' | 'answered';

/** One call or task that is at the server. */
export interface Watch {
  taskId?: string;
  decline?: Decline;
}

const CONFIRMATION = /^(confirm(ed|ation)?|proceed|continue|sure|ok|answer)$/i;

/** The weightiest no among replies, given as a list or as a call's `inputResponses`. */
export function declineIn(replies: unknown): Decline | undefined {
  const all = Object.values(Object(replies)).map((reply) => Object(reply) as { action?: unknown; content?: object });
  if (all.some(({ action }) => action === 'decline' || action === 'cancel')) return 'declined';
  const fields = all.flatMap(({ action, content }) => (action === 'accept' ? Object.entries(content ?? {}) : []));
  const refused = fields.filter(([, value]) => /^(false|no|cancel)$/i.test(String(value)));
  if (refused.some(([name]) => CONFIRMATION.test(name))) return 'declined';
  return refused.length > 0 ? 'answered' : undefined;
}

/** A question names its task, but not its call. So one with no task counts for every call that is at the server. */
export class Declines {
  readonly watches = new Set<Watch>();
  readonly #asked = new Recent<unknown, Watch[]>(100);

  noteQuestion(id: unknown, taskId: unknown): void {
    this.#asked.set(id, this.#of(taskId));
  }

  noteReply(id: unknown, reply: unknown): void {
    note(this.#asked.get(id) ?? [], declineIn([reply]));
    this.#asked.delete(id);
  }

  noteRepliesToTask(taskId: unknown, replies: unknown): void {
    note(this.#of(taskId), declineIn(replies));
  }

  #of(taskId: unknown): Watch[] {
    return [...this.watches].filter((watch) => watch.taskId === taskId);
  }
}

function note(watches: Watch[], decline: Decline | undefined): void {
  for (const watch of watches) if (watch.decline !== 'declined') watch.decline = decline ?? watch.decline;
}

// Whether the user said no to a question that the server asked during a write.
import {
  RELATED_TASK_META_KEY,
  type JSONRPCRequest,
  type JSONRPCResponse,
  type RequestId,
} from '@modelcontextprotocol/client';
import { dropOldest } from './drop-oldest';

/** `declined` is a form that was turned down or dismissed, or not confirmed. `answered` has a no to something else. */
export type No = 'declined' | 'answered';

/** One call or task that is at the server. */
export interface Watch {
  taskId?: string;
  no?: No;
}

const MOST_KEPT = 100;

const CONFIRMATION = /^(confirm(ed|ation)?|proceed|continue|sure|ok|answer)$/i;

/** The weightiest no among replies, given as a list or as a call's `inputResponses`. */
export function noIn(replies: unknown): No | undefined {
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
  readonly #asked = new Map<RequestId | undefined, Watch[]>();

  noteServerRequest({ id, method, params }: JSONRPCRequest): void {
    if (method !== 'elicitation/create') return;
    this.#asked.set(id, this.#of(Object(params?._meta?.[RELATED_TASK_META_KEY]).taskId));
    dropOldest(this.#asked, MOST_KEPT);
  }

  noteHostResponse(response: JSONRPCResponse): void {
    if ('result' in response) note(this.#asked.get(response.id) ?? [], noIn([response.result]));
    this.#asked.delete(response.id);
  }

  noteHostRequest({ method, params }: JSONRPCRequest): void {
    if (method === 'tasks/update') note(this.#of(params?.taskId), noIn(params?.inputResponses));
  }

  #of(taskId: unknown): Watch[] {
    return [...this.watches].filter((watch) => watch.taskId === taskId);
  }
}

function note(watches: Watch[], no: No | undefined): void {
  for (const watch of watches) if (watch.no !== 'declined') watch.no = no ?? watch.no;
}

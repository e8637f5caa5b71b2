// How a write ends that the server runs as a task. The revision of 2025-11-25 gives its result by `tasks/result`, and the
// extension for 2026-07-28 gives it in `tasks/get`.
import type { Status } from '../operation/outcome';
import { internalError, INVALID_PARAMS, type ServerResponse } from './responses';

const ENDS: unknown[] = ['completed', 'failed', 'cancelled'];

/** Whether the server's response to the host may show that a task is over. */
export function mayShowEnd(method: string, response: ServerResponse): boolean {
  if (method === 'tasks/result') return true;
  return method === 'tasks/get' && ('error' in response || ENDS.includes(response.result.status));
}

/** Whether a host that is told of a task's end has had its outcome. In the older revision, a status gives no result. */
export function givesOutcome(method: string, hasSession: boolean, status: Status): boolean {
  return method === 'tasks/result' || !hasSession || status !== 'succeeded';
}

/** What an open task comes to when the proxy stops. It is lost with its server's process or session, and else goes on. */
export function endAtStop(isRemote: boolean, hasSession: boolean): ServerResponse | undefined {
  if (isRemote && !hasSession) return undefined;
  return internalError('The proxy or the server stopped before the task had ended');
}

export function hasResultToFetch(state: ServerResponse): boolean {
  return 'result' in state && (state.result.status === 'completed' || state.result.status === 'failed');
}

/** The response that the call would have had with no task, from those to `tasks/get` and `tasks/result`, if it is over. */
export function endOfTask(state: ServerResponse, fetched?: ServerResponse): ServerResponse | undefined {
  if ('error' in state) {
    return state.error.code === INVALID_PARAMS ? internalError('The server no longer knows the task') : undefined;
  }
  const { status, statusMessage, result, error } = state.result;
  if (!ENDS.includes(status)) return undefined;
  // The work may have been half done, and may even go on.
  if (status === 'cancelled') return internalError('The task was cancelled before it had ended');
  if (error) return { error } as ServerResponse;

  const ended = fetched ?? ({ result } as ServerResponse);
  if ('error' in ended) return statusMessage ? internalError(String(statusMessage)) : ended;
  if (!ended.result) return internalError(`The task has ${status}, with no result`);
  return status === 'failed' ? { result: { ...ended.result, isError: true } } : ended;
}

import { sameContent, type Fingerprint } from './identity';
import { isClosed, type Summary } from '../operation/outcome';

/** How long a success that the user has not been told of holds new writes in its conversation. */
export const UNREPORTED_WINDOW = 24 * 3_600_000;

interface Known extends Fingerprint {
  summary: Summary;
}

/** What the ledger holds about one request and one target, read under the target's lock. */
export interface Situation<Operation extends Known> {
  /** This request's operations on the target, oldest first. */
  own: Operation[];
  /** An open operation on the target that counts against this conversation. */
  open?: Operation;
  /** The operation named by a hold that this request has already met. */
  heldBy?: Operation;
  /** One that succeeded or was abandoned here lately, and had not been reported when this request was first seen. */
  unreported?: Operation;
  /** An extra write that awaits a person, from any conversation. */
  waiting?: Operation;
}

export type Admission<Operation> =
  { kind: 'repeat' | 'conflict' | 'held' | 'ask'; operation: Operation } | { kind: 'new' } | { kind: 'skipped' };

/** Whether a tool call is a retry or a second wish. `ask` is a new operation that a person must approve. */
export function admit<Operation extends Known>(
  { own, open, heldBy, unreported, waiting }: Situation<Operation>,
  call: Fingerprint & { ask: boolean; queuedBehindFailure: boolean },
): Admission<Operation> {
  const same = own.find((operation) => sameContent(operation, call));
  if (same) return { kind: 'repeat', operation: same };

  const standing = own.filter(({ summary }) => summary.status !== 'failed');
  const conflicting = standing.find(({ summary }) => !isClosed(summary)) ?? standing.at(-1);
  if (conflicting && !(call.ask && isClosed(conflicting.summary))) return { kind: 'conflict', operation: conflicting };
  if (open) return { kind: 'held', operation: open };

  const earlier = conflicting ?? unreported ?? heldBy;
  if (earlier && !(call.ask && isClosed(earlier.summary))) return { kind: 'held', operation: earlier };
  if (earlier && waiting) return { kind: 'held', operation: waiting };
  if (call.queuedBehindFailure) return { kind: 'skipped' };
  return earlier ? { kind: 'ask', operation: earlier } : { kind: 'new' };
}

// What a host may be given, and its user asked, when Onceward answers a call in the server's place.
import { isDeepStrictEqual } from 'node:util';
import { isAccepted, mayHaveHappened, type Outcome, type Status } from '../operation/outcome';

/** What these rules read of the answer to a call. */
export interface Answer extends Partial<Pick<Outcome, 'operationId' | 'repeat' | 'result'>> {
  status: Status | 'refused';
  reason?: string;
  again?: string;
  earlier?: Pick<Outcome, 'operationId' | 'status' | 'effect' | 'error' | 'result'> & {
    sent?: unknown;
    otherEnvironment?: true;
  };
}

/** Hosts answer an error with "try again", so nothing that may have happened, or that met such a call, is one. */
export function isError({ status, earlier }: Answer): boolean {
  return status === 'failed' || status === 'errored' || (status === 'refused' && !earlier);
}

/** The result of an earlier call with the same arguments, if it may stand for this call's. */
export function reusableResult(answer: Answer, input: unknown): unknown {
  const { status, earlier, again } = answer;
  // Another account's is not this call's result.
  if (earlier?.otherEnvironment) return undefined;
  // An old page or count must not pass for a fresh one. An offer comes only once the host has had the result.
  if (again !== undefined) return undefined;
  if (status !== 'refused') return isAccepted({ status }) ? answer.result : undefined;
  return earlier && isAccepted(earlier) && isDeepStrictEqual(earlier.sent, input) ? earlier.result : undefined;
}

/** What is known of the host that an answer goes to. */
export interface Audience {
  /** It may show its model a result and leave out our words beside it. */
  hidesWords?: boolean;
  /** It was asked whether to do the call again. */
  wasAsked?: boolean;
  /** It has yet to get the result of the earlier call, and this call has come to fetch that. */
  isOwed?: boolean;
}

/** Whether an earlier call's result, shown without our words, would say that the call was done once more. */
export function needsWords({ status }: Answer, { hidesWords, wasAsked, isOwed }: Audience): boolean {
  if (wasAsked && status === 'refused') return true;
  return hidesWords === true && !isOwed;
}

/** "Do it again?" or "Did it happen?" */
export type QuestionKind = 'again' | 'happened';

export function questionKindFor({ status, repeat, reason, again, earlier }: Answer): QuestionKind | undefined {
  // Doubt that this very call has just made is not asked about: a request may still land.
  if (status === 'unknown' && repeat) return 'happened';
  if (reason !== 'held' || !earlier) return undefined;
  // An operation with no `sent` belongs to another conversation, so this user knows nothing of it.
  if (earlier.sent === undefined && !earlier.otherEnvironment) return undefined;
  // Nor may they settle a doubt that may be another person's.
  if (earlier.status === 'unknown' && !earlier.otherEnvironment) return 'happened';
  const mayBeSecondTry = again !== undefined && earlier.error?.code === 'unclear_error';
  return mayHaveHappened(earlier) || mayBeSecondTry ? 'again' : undefined;
}

/** What the user said to a form. To decline "do it?" is a no. To decline "did it happen?" is not to know. */
export function saidIn(reply: unknown, kind?: QuestionKind): 'yes' | 'no' | undefined {
  const { action, content } = Object(reply) as { action?: string; content?: { answer?: unknown } };
  if (action === 'decline') return kind === 'happened' ? undefined : 'no';
  const said = action === 'accept' ? content?.answer : undefined;
  return said === 'yes' || said === 'no' ? said : undefined;
}

/** Nobody reads a question and turns it down in less. */
const READING_TIME = 1000;

/** A host with nobody to ask, such as the Claude Agent SDK with no `onElicitation`, turns a form down by itself. */
export function wasNotShown(reply: unknown, took: number): boolean {
  return ['decline', 'cancel'].includes(Object(reply).action) && took >= 0 && took < READING_TIME;
}

/** Whether the user's reply asks for the call to be sent: to do it again, or because it did not happen. */
export function isGoAhead(reply: unknown, kind: QuestionKind): boolean {
  return saidIn(reply, kind) === (kind === 'again' ? 'yes' : 'no');
}

/** Whether a yes to doing one operation again is a yes to this one, which awaits approval. */
export function isCoveredByYes(awaiting: Answer, askedAbout: string): boolean {
  // An identical call that overlapped this one may have been approved a moment ago.
  return awaiting.repeat === true || awaiting.earlier?.operationId === askedAbout;
}

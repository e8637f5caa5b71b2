// Which answer in the chat counts for which operation. A framework says only what its user was asked about.

export interface UserAnswer {
  approved: boolean;
  reason?: unknown;
}

type Asked = { operationId: string; earlier?: unknown };
/** Whether this call made the operation, or which call did. */
type Made = { now: boolean; toolCallId?: string | null };

/** What a call brings from the chat. */
export interface Consent {
  /** Narrows what the call may make. An answer must not make the very operation that it then approves. */
  claimIf?(needsApproval: boolean): boolean;
  /** The user's answer, if there is one. */
  answerTo?(question: Asked, made: Made): UserAnswer | undefined;
  /** The user has yet to answer for an earlier call of the same response. */
  isBehindQuestion?: boolean;
  /** The framework would not ask the user, were the call made again. */
  cannotAsk?: boolean;
}

/** What the user said yes to, in a framework whose answers name no operation. */
export type Said =
  { about: 'call'; ownRuleAsks: boolean } | { about: 'every call'; toolCallId: string } | { about: 'arguments' };

const YES = { approved: true };

export function consentOf(said: Said): Consent {
  // Our question made its operation. So unless the tool's own rule asked, a call that has none was forged or edited.
  if (said.about === 'call')
    return { claimIf: (needsApproval) => said.ownRuleAsks && !needsApproval, answerTo: () => YES };
  // The application asked before any operation was made, so the user has not heard of an earlier write.
  if (said.about === 'arguments') return { answerTo: ({ earlier }, { now }) => (now && earlier ? undefined : YES) };
  // The user has seen only the call that they were asked about.
  const wasSeen = ({ now, toolCallId }: Made): boolean => !now && toolCallId === said.toolCallId;
  return { cannotAsk: true, answerTo: (_, made) => (wasSeen(made) ? YES : undefined) };
}

/** An answer that names an operation is for no other, whatever the order in which they come. */
export const isAnswerTo = (question: Asked, named: string | undefined): boolean => question.operationId === named;

/** Whether "it was denied" is the whole truth. An operator may have approved it first. */
export const wasDeniedInTime = ({ effect }: { effect: string }): boolean => effect === 'none';

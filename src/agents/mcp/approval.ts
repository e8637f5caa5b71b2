// MCP's elicitation. The host gets the question as the call's result, and makes the call again with the user's reply.
import { inputRequired, type InputRequiredResult } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { saidIn, yesOrNo } from './calls';
import type { Consent, Question } from '../turns/questions';

/** The state is not signed. A host gains nothing by forging it, since the host already reports what the user replied. */
const stateSchema = z.tuple([z.string().max(255), z.string()]);

export interface Reply {
  /** The request of the call that was asked about. */
  requestId: string;
  operationId: string;
  said?: 'yes' | 'no';
}

export function askByElicitation({ message, operationId }: Question, requestId: string): InputRequiredResult {
  const onceward = inputRequired.elicit(yesOrNo(message, 'Go ahead?'));
  return inputRequired({ inputRequests: { onceward }, requestState: JSON.stringify([requestId, operationId]) });
}

/** The reply that came with a call, if it is the second of such a pair. */
export function replyIn(requestState: unknown, inputResponses: Record<string, unknown> | undefined): Reply | undefined {
  try {
    const [requestId, operationId] = stateSchema.parse(JSON.parse(requestState as string));
    return { requestId, operationId, said: saidIn(inputResponses?.onceward, 'no') };
  } catch {
    return undefined;
  }
}

export function consentOf(reply: Reply | undefined): Consent {
  if (!reply) return { answerTo: () => undefined };
  return {
    claimIf: () => false,
    answerTo: ({ operationId }) =>
      operationId === reply.operationId && reply.said === 'yes' ? { approved: true } : undefined,
    // A user who has dismissed the form is not asked again at once.
    cannotAsk: true,
  };
}

// A question that went to the host as a result. The call that brings the reply may reach another process, so nothing is
// remembered: that call meets the question again, and its `requestState` shows whether the reply is to this one. The
// state is not signed. A host gains nothing by forging it, since it reports the reply anyway.
import { z } from 'zod';
import type { QuestionKind } from '../../../domain/mcp/answers';
import { scoped } from '../gate';
import { inputOf, type CallParams } from './call';
import type { Question } from './questions';

const PREFIX = 'onceward-';

const askedSchema = z.object({
  kind: z.enum(['again', 'happened']),
  digest: z.string(),
  at: z.number(),
  // The call that was held may itself have brought the replies to the server's questions.
  requestState: z.unknown().optional(),
  inputResponses: z.unknown().optional(),
});

export interface Asked {
  kind: QuestionKind;
  /** Of the call that was asked about. */
  params: CallParams;
  /** How long the reply took to come. */
  took: number;
  is(question: Question): boolean;
}

export function toRequestState(question: Question, params: CallParams): string {
  const { requestState, inputResponses } = params;
  const asked = {
    kind: question.kind,
    digest: digestOf(question, params),
    at: Date.now(),
    requestState,
    inputResponses,
  };
  return PREFIX + JSON.stringify(asked);
}

/** What the user was asked, if this call brings their reply to us and not to the server. */
export function askedIn(params: CallParams): Asked | undefined {
  const state = params.requestState;
  if (typeof state !== 'string' || !state.startsWith(PREFIX)) return undefined;
  try {
    const { kind, digest, at, requestState, inputResponses } = askedSchema.parse(
      JSON.parse(state.slice(PREFIX.length)),
    );
    const is = (question: Question): boolean => digestOf(question, params) === digest;
    return { kind, params: { ...params, requestState, inputResponses }, took: Date.now() - at, is };
  } catch {
    return undefined;
  }
}

/** An offer's value changes when it is taken, so a yes to it counts once. */
function digestOf({ kind, about, again }: Question, params: CallParams): string {
  return scoped(about.operationId, JSON.stringify([kind, again, params.name, inputOf(params)]));
}

// What the user is asked when an earlier operation stands in a call's way, and how their answer is recorded.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { ElicitRequestFormParams } from '@modelcontextprotocol/client';
import { NOTHING_RECORDED } from '../../../commands/answer';
import { messageOf, type OncewardError } from '../../../domain/errors';
import { isCoveredByYes, questionKindFor, saidIn, type QuestionKind } from '../../../domain/mcp/answers';
import { visibleLine } from '../../../domain/visible';
import { get } from '../../../queries/inspect';
import { scoped, yesOrNo } from '../gate';
import { blocked, notWantedAgain, replyNotRecorded } from '../../answers/refusals';
import type { Earlier, TurnResult } from '../../answers/results';
import type { Request } from './requests';
import type { Write } from './write';

export interface Question {
  kind: QuestionKind;
  about: Earlier;
  /** What the model is told if the user does not say. */
  otherwise: TurnResult;
  /** The value of the offer that a yes takes. The model never gets it. */
  again?: string;
}

const SHOWN_LENGTH = 500;
const REASON = 'The user answered in their MCP host.';

export function questionFor(answer: TurnResult, input: unknown): Question | undefined {
  const kind = questionKindFor(answer);
  if (!kind) return undefined;
  if (answer.status !== 'refused') return { kind, about: { ...(answer as Earlier), sent: input }, otherwise: answer };
  const { again, ...refusal } = answer;
  const about = answer.earlier as Earlier;
  const otherwise = again === undefined ? answer : { ...refusal, message: blocked('held', about).message };
  return { kind, about, otherwise, again };
}

export function formFor({ kind, about }: Question, tool: string, input: unknown): ElicitRequestFormParams {
  const state = about.status === 'succeeded' ? 'was already done' : 'may have happened';
  const isOther = kind === 'again' && !isDeepStrictEqual(about.sent, input);
  const title = kind === 'again' ? 'Do it again?' : 'Did it happen?';
  const wish = isOther ? ` The assistant now asks for it with ${show(input)}.` : '';
  const where = about.otherEnvironment ? ', on a server with other settings, which may be another account' : '';
  const earlier = about.sent === undefined ? tool : `${tool} with ${show(about.sent)}`;
  return yesOrNo(`${earlier} ${state}${where}.${wish} ${title}`, title);
}

/** Records the user's reply as their decision, and goes on with the call. */
export async function applyReply(
  question: Question,
  reply: unknown,
  write: Write,
  request: Request,
): Promise<TurnResult> {
  const { kind, otherwise } = question;
  const said = saidIn(reply, kind);
  if (!said) return otherwise;
  try {
    return await (kind === 'again' ? review : reconcile)(question, said === 'yes', write, request);
  } catch (error) {
    const isRefused = (error as OncewardError).code === 'conflict';
    const why = isRefused ? messageOf(error).replace(NOTHING_RECORDED, '').trim() : 'Its record cannot be reached.';
    return { ...otherwise, message: replyNotRecorded(question.about, said, why) };
  }
}

/** The operation is made only after the user's reply. Made earlier, it would hold its target if they never answered. */
async function review(
  { about, otherwise, again }: Question,
  yes: boolean,
  write: Write,
  request: Request,
): Promise<TurnResult> {
  const { client, options } = request;
  // A request that was held stays held, so this needs a new request ID. Identical calls that overlapped get the same one.
  const requestId = scoped(options.requestId, JSON.stringify([about.operationId, write.input]));
  const turn = client.turn({ ...options, requestId, onExtra: 'ask' });
  // If the hold has lapsed meanwhile, nobody would be asked and the call would be sent.
  if (!yes) write.withdraw();
  const asked = await write.run(request, turn, again);
  const saidNo = { ...otherwise, message: notWantedAgain(about) };
  if (asked.status !== 'awaiting_approval') return yes ? asked : saidNo;

  const { operationId } = asked;
  if (!yes) {
    await turn.decide(operationId, { type: 'deny', reason: REASON });
    return saidNo;
  }
  if (!isCoveredByYes(asked, about.operationId)) {
    const reason = 'The user was asked about another operation than the one in its way.';
    await turn.decide(operationId, { type: 'cancel', reason });
    return otherwise;
  }
  await turn.decide(operationId, { type: 'approve', reason: REASON });
  const answer = await write.run(request, turn);
  // The question has told the user of the earlier one.
  return answer.status === 'refused' || answer.operationId === undefined ? answer : { ...answer, earlier: about };
}

async function reconcile({ about }: Question, yes: boolean, write: Write, request: Request): Promise<TurnResult> {
  const { client, options } = request;
  const ref = { tenant: options.tenant, operationId: about.operationId };
  const decision = yes ? 'executed' : 'not_executed';
  const { attempts: attempt } = await get(client.context, ref);
  await client.turn(options).decide(about.operationId, { type: 'reconcile', attempt, decision, reason: REASON });
  // After a yes, the call is the one that happened or a rewording of it, and meets a success that is unreported.
  return write.run(request, client.turn({ ...options, requestId: randomUUID() }));
}

function show(input: unknown): string {
  const text = visibleLine(JSON.stringify(input));
  return text.length > SHOWN_LENGTH ? `${text.slice(0, SHOWN_LENGTH)}...` : text;
}

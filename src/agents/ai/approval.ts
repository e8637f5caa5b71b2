// The AI SDK's approval requests, in versions 6 and 7. The answers come back in messages that the user's client holds.
import type { Consent, UserAnswer } from '../../domain/admission/consent';
import type { TurnResult } from '../answers/results';
import type { Turn } from '../turns/turn';
import type { CallOptions, Write } from '../turns/write';
import { correctionOf, DENY } from '../turns/approvals';

interface CallDetails {
  toolCallId?: string;
  messages?: unknown;
}

/** The hooks that the SDK calls before `execute`. */
export interface ApprovalHooks {
  onInputAvailable?(call: CallDetails & { input: unknown }): unknown;
  needsApproval?: boolean | ((input: unknown, details: CallDetails) => boolean | PromiseLike<boolean>);
}

interface Deniable {
  [DENY]?(input: unknown, options: CallOptions, reason: unknown): Promise<TurnResult | undefined>;
}

interface Message {
  role: string;
  content: unknown;
}

interface Part {
  type: string;
  approvalId?: string;
  approved?: boolean;
  reason?: unknown;
  toolCallId?: string;
  toolName?: string;
  input?: unknown;
  output?: { type?: string };
}

/** What one tool needs to ask in the chat: hooks to add to it, and what its `execute` gives the turn. */
export function askInChat(
  turn: Turn,
  writeOf: (input: unknown, options: CallOptions) => Write | undefined,
  own: ApprovalHooks = {},
): { hooks: ApprovalHooks & Deniable; consentFor(details: CallDetails): Consent } {
  const checks = new WeakMap<object, Map<string | undefined, Promise<boolean>>>();
  /** Approved calls that the tool's own rule would not have asked about. */
  const oursAlone = new Set<string | undefined>();

  function isNeeded(input: unknown, details: CallDetails): Promise<boolean> {
    const step = Object(details.messages) as object;
    const ofStep = checks.get(step) ?? new Map();
    const write = writeOf(input, { toolCallId: details.toolCallId, history: details.messages });
    if (!write) return Promise.resolve(false);
    const check = ofStep.get(details.toolCallId) ?? turn.approvals.isNeeded(write);
    checks.set(step, ofStep.set(details.toolCallId, check));
    return check;
  }
  const ownNeed = async (input: unknown, details: CallDetails): Promise<boolean> =>
    typeof own.needsApproval === 'function' ? own.needsApproval(input, details) : own.needsApproval === true;

  const hooks: ApprovalHooks & Deniable = {
    // The check starts here too, because a run's `toolApproval` replaces `needsApproval`. One answer then serves both.
    async onInputAvailable(call) {
      await own.onInputAvailable?.(call);
      await isNeeded(call.input, call);
    },
    async needsApproval(input, details) {
      if (!isApproved(details)) return (await isNeeded(input, details)) || ownNeed(input, details);
      if (!(await ownNeed(input, details))) oursAlone.add(details.toolCallId);
      // The SDK checks an answer by asking again. On a no, version 6 would say "denied" of what an operator has approved.
      return true;
    },
    async [DENY](input, options, reason) {
      const write = writeOf(input, options);
      return write && turn.approvals.deny(write, reason);
    },
  };

  function consentFor(details: CallDetails): Consent {
    const { toolCallId } = details;
    if (isApproved(details))
      return turn.approvals.consentFor(toolCallId, { about: 'call', ownRuleAsks: !oursAlone.delete(toolCallId) });
    // A `toolApproval` that decides by itself has let the call through, with its question never shown.
    const cannotAsk = turn.questions.some((question) => question.toolCallId === toolCallId);
    return { ...turn.approvals.consentFor(toolCallId), cannotAsk };
  }
  return { hooks, consentFor };
}

/**
 * Records each no in the last message, which the SDK never shows to a tool. Give the model the messages that it
 * returns: if an operator had already approved the action, they say what became of it.
 *
 * @example
 * const messages = await recordDenials(await convertToModelMessages(uiMessages, { tools }), tools);
 */
export async function recordDenials<Messages extends Message[]>(
  messages: Messages,
  tools: Record<string, object | undefined>,
): Promise<Messages> {
  let parts = partsOf(messages.at(-1));
  let isCorrected = false;
  for (const { approved, reason, approvalId, call } of answersIn(messages)) {
    if (approved) continue;
    const { toolCallId, toolName = '', input } = call;
    const tool: Deniable | undefined = tools[toolName];
    const correction = correctionOf(await tool?.[DENY]?.(input, { toolCallId, history: messages }, reason));
    if (correction === undefined) continue;
    isCorrected = true;
    parts = parts.map((part) => {
      if (part.approvalId === approvalId) return { ...part, reason: correction };
      return part.toolCallId === toolCallId ? { ...part, output: { ...part.output, reason: correction } } : part;
    });
  }
  return isCorrected ? (messages.with(-1, { ...(messages.at(-1) as Message), content: parts }) as Messages) : messages;
}

function isApproved({ toolCallId, messages }: CallDetails): boolean {
  return answersIn(messages).some(({ approved, call }) => approved && call.toolCallId === toolCallId);
}

/** The answers that the SDK acts on: the first for each call, in the last message, unless the call has run. */
function answersIn(messages: unknown): (UserAnswer & { approvalId?: string; call: Part })[] {
  const last = Array.isArray(messages) ? (messages.at(-1) as Message | undefined) : undefined;
  const parts = last?.role === 'tool' ? partsOf(last) : [];
  const responses = parts.filter(({ type }) => type === 'tool-approval-response');
  if (responses.length === 0) return [];

  const asked = (messages as Message[]).filter(({ role }) => role === 'assistant').flatMap(partsOf);
  const results = parts.filter(({ type, output }) => type === 'tool-result' && output?.type !== 'execution-denied');
  const settled = new Set(results.map(({ toolCallId }) => toolCallId));
  return responses.flatMap(({ approvalId, approved, reason }) => {
    const request = asked.findLast((part) => part.type === 'tool-approval-request' && part.approvalId === approvalId);
    const call = asked.findLast((part) => part.type === 'tool-call' && part.toolCallId === request?.toolCallId);
    if (!call || settled.has(call.toolCallId)) return [];
    settled.add(call.toolCallId);
    return [{ approved: approved === true, reason, approvalId, call }];
  });
}

const partsOf = (message: Message | undefined): Part[] => (Array.isArray(message?.content) ? message.content : []);

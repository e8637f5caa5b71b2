// The interruptions of OpenAI Agents. The answers are in the run's context.
import type { FunctionTool, RunContext } from '@openai/agents';
import type { Consent, Said } from '../../domain/admission/consent';
import type { TurnResult } from '../answers/results';
import type { Turn } from '../turns/turn';
import type { Write } from '../turns/write';
import { correctionOf, DENY } from '../turns/approvals';
import { approvesAll, checkApprovals, nameOf, sdkChanged } from './internals';

type Answers = Pick<RunContext, 'isToolApproved'>;

/** The parts of a `RunState` that are used. The SDK declares that class once for each module format. */
interface PausedRun<Item extends Interruption> {
  _context: Answers;
  getInterruptions(): Item[];
  reject(item: Item, options: { message: string }): void;
}

interface Interruption {
  name?: string;
  agent: { tools: { name: string }[] };
  rawItem: { type: string; callId?: string; arguments?: string };
}

interface Deniable {
  name: string;
  [DENY]?(context: Answers, text: string, callId: string): Promise<TurnResult | undefined>;
}

type Hooks<Context> = Pick<FunctionTool<Context>, 'needsApproval'>;

interface Asking<Context> {
  name: string;
  turnOf(context: RunContext<Context>): Turn;
  /** There is none for arguments that the SDK will refuse. */
  writeOf(text: string, toolCallId?: string): Write | undefined | Promise<Write | undefined>;
  /** The tool's own rule, if it has one. */
  ownNeed?: FunctionTool<Context>['needsApproval'];
}

/** What one tool needs to ask in the chat: hooks to add to it, and what its `invoke` gives the turn. */
export function askInChat<Context>({ name, turnOf, writeOf, ownNeed }: Asking<Context>): {
  hooks: Hooks<Context>;
  consentFor(tool: Hooks<Context>, context: RunContext<Context>, callId?: string): Consent;
} {
  const hooks = {
    async needsApproval(context: RunContext, sent: string, callId?: string): Promise<boolean> {
      const write = await writeOf(JSON.stringify(sent), callId);
      if (write && (await turnOf(context as RunContext<Context>).approvals.isNeeded(write))) return true;
      return (await ownNeed?.(context, sent, callId)) ?? false;
    },
    async [DENY](context: RunContext<Context>, text: string, callId: string): Promise<TurnResult | undefined> {
      const write = await writeOf(text, callId);
      return write && turnOf(context).approvals.deny(write);
    },
  };

  function saidOf(tool: Hooks<Context>, context: RunContext<Context>, callId: string): Said | undefined {
    if (context.isToolApproved({ toolName: name, callId }) !== true) return undefined;
    checkApprovals(context);
    if (approvesAll(context, name)) return { about: 'every call', toolCallId: callId };
    // The application has put its own `needsApproval` in place of ours.
    if (tool && tool.needsApproval !== hooks.needsApproval) return { about: 'arguments' };
    return { about: 'call', ownRuleAsks: ownNeed !== undefined };
  }
  return {
    hooks,
    consentFor: (tool, run, callId = '') => turnOf(run).approvals.consentFor(callId, saidOf(tool, run, callId)),
  };
}

/**
 * Records each call that was rejected, which the SDK never shows to a tool. If an operator had already approved the
 * action, the model is told what became of it.
 *
 * @example
 * state.reject(interruption);
 * await recordDenials(state);
 * const result = await run(agent, state);
 */
export async function recordDenials<Item extends Interruption>(state: PausedRun<Item>): Promise<void> {
  if (!state._context?.isToolApproved) throw sdkChanged('keeps approvals');
  for (const item of state.getInterruptions()) {
    const { type, callId = '', arguments: text = '' } = item.rawItem;
    const toolName = item.name ?? '';
    if (type !== 'function_call' || state._context.isToolApproved({ toolName, callId }) !== false) continue;
    const tool: Deniable | undefined = item.agent.tools.find((one) => nameOf(one) === toolName);
    const message = correctionOf(await tool?.[DENY]?.(state._context, text, callId));
    if (message !== undefined) state.reject(item, { message });
  }
}

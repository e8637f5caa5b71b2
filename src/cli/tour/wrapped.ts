// One unchanged tool, called by a scripted model, with no guard and then wrapped with no rules.
import { protect } from '../../agents/tools/functions';
import { isOncewardAnswer, type Client } from '../../index';
import { TENANT } from './actions';

interface Refund {
  orderId: string;
  cents: number;
  reason: string;
}

type Tool = (input: Refund) => Promise<unknown>;

/** What the model asks for, whatever it is told. */
export type Script = Omit<Refund, 'orderId'>[];

export const CORRECTION: Script = [
  { cents: -500, reason: 'The lamp arrived broken' },
  { cents: 500, reason: 'The lamp arrived broken' },
];

export const REWORDING: Script = [
  { cents: 500, reason: 'The lamp arrived broken' },
  { cents: 500, reason: 'Customer reports a damaged lamp' },
];

/** It knows nothing of Onceward, and sends no idempotency key. */
function refundTool(url: string): Tool {
  return async ({ orderId, cents, reason }) => {
    const body = JSON.stringify({ target: orderId, amount: cents, note: reason });
    const response = await fetch(`${url}/objects`, { method: 'POST', body });
    if (!response.ok) throw new Error(`The shop answered ${response.status}`);
    return response.json();
  };
}

/** Returns what came of each call, in a few words. */
async function play(tool: Tool, orderId: string, script: Script): Promise<string[]> {
  const endings: string[] = [];
  for (const call of script) {
    const ending = await tool({ orderId, ...call }).then(
      (output) => (isOncewardAnswer(output) ? output.status : 'sent'),
      () => "the tool's own error",
    );
    endings.push(ending);
  }
  return endings;
}

export function playUnguarded(url: string, orderId: string, script: Script): Promise<unknown> {
  return play(refundTool(url), orderId, script);
}

/** Returns what to say about the calls. */
export async function playWrapped(client: Client, url: string, orderId: string, script: Script): Promise<string> {
  const turn = client.turn({ tenant: TENANT, actor: 'ada', conversationId: `chat-${orderId}`, requestId: orderId });
  const tools = protect(turn, { tour_tool: refundTool(url) });
  const [first, second] = await play(tools.tour_tool, orderId, script);
  await turn.finish();

  const asked = (await turn.status()).find(({ needsOperator }) => needsOperator);
  if (!asked) return `${first}, then ${second}; nobody is paged`;
  const decision = { decision: 'executed', by: 'tour', reason: "It is in the provider's dashboard" } as const;
  await client.reconcile({ tenant: TENANT, operationId: asked.operationId, attempt: asked.attempts, ...decision });
  return `${first}, then ${second}; an operator decides "executed"`;
}

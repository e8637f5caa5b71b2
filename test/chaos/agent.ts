// What a process does as an agent: it gives the scripted model a turn, with an action or a wrapped tool.
import { currentAttempt, isOncewardAnswer, type Turn } from 'onceward';
import { protect } from 'onceward/openai';
import type { Arguments } from './actions';
import type { App } from './child';
import type { Intent } from './intents';
import { hear, ownError, ownResult, runModel, type Asking, type Heard, type Reply, type Run } from './model';
import { refund, type Refund } from './shop';

/** With the tenants, each user has many chats open at once. */
const USERS = 20;

const argumentsOf = ({ target, dollars, note }: Asking): Arguments => ({ target, amount: dollars, note });

async function callTool(app: App, turn: Turn, { contract }: Intent, asking: Asking): Promise<Heard> {
  const { send, rule } = app.ways[contract];
  const name = `${contract}_tool`;
  let operationId: string | undefined;
  const own = (given: Arguments) => {
    const attempt = currentAttempt()!;
    operationId = attempt.operationId;
    return send(given, attempt);
  };
  try {
    const output = await protect(turn, { [name]: own }, { [name]: rule })[name]!(argumentsOf(asking));
    return isOncewardAnswer(output) ? hear(output) : ownResult(operationId!, output.objectId);
  } catch (error) {
    return operationId ? ownError(operationId) : { thrown: String(error) };
  }
}

async function callBareTool({ settings }: App, turn: Turn, { target, dollars, note }: Asking): Promise<Heard> {
  const { urls, toolTimeout: timeout } = settings;
  let operationId: string | undefined;
  const own = (given: Refund) => {
    operationId = currentAttempt()!.operationId;
    const made = refund(given, { url: urls.nothing, operationId, resends: 2 });
    // Some tools throw, and some return their errors.
    return dollars % 2 === 0 ? made : made.catch((error: Error) => ({ error: error.message }));
  };
  try {
    const tools = protect(turn, { refund: own }, timeout ? { refund: { timeout } } : undefined);
    const output = await tools.refund({ orderId: target, amount: dollars, note });
    if (isOncewardAnswer(output)) return hear(output);
    return 'id' in output ? ownResult(operationId!, output.id) : ownError(operationId!);
  } catch (error) {
    return operationId ? ownError(operationId) : { thrown: String(error) };
  }
}

export async function runAgent(app: App, run: Run, deliver: (reply: Reply) => Promise<void>) {
  const { intent, conversationId, requestId } = run;
  const { tenant, batch, contract, way } = intent;
  const turn = app.client.turn({ tenant, actor: `user-${batch % USERS}`, conversationId, requestId });

  async function send(asking: Asking) {
    if (way === 'bare') return callBareTool(app, turn, asking);
    if (way === 'tool') return callTool(app, turn, intent, asking);
    return hear(await turn.call(app.ways[contract].action, argumentsOf(asking), { wait: '2s' }));
  }

  // The reply goes first: a turn that is finished says that the user has it.
  await deliver(await runModel(run, send, app.note));
  if (!run.isLost) await turn.finish();
}

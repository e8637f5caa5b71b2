// An agent backend in its own process. Each message is a list of calls, which it makes all at once.
import pino from 'pino';
import { createClient, protect } from 'onceward';

export interface RacingCall {
  conversationId: string;
  requestId: string;
  actor: string;
  /** Written first, so that the call that races is a later one of its turn. */
  before?: string;
  orderId: string;
  words: string;
  hasTarget?: boolean;
}

const [databaseUrl, providerUrl] = process.argv.slice(2);

async function refund({ orderId }: { orderId: string; words: string }) {
  return (await fetch(`${providerUrl}/objects`, { method: 'POST', body: JSON.stringify({ target: orderId }) })).json();
}

async function main() {
  const client = await createClient({ databaseUrl, temporal: false, logger: pino({ level: 'silent' }) });
  async function call({ before, orderId, words, hasTarget, ...names }: RacingCall) {
    const rules = hasTarget ? { refund: { target: () => orderId } } : {};
    const tools = protect(client.turn({ tenant: 'acme', ...names }), { refund, note: refund }, rules);
    if (before) await tools.note({ orderId: before, words: '' });
    const answer = await tools.refund({ orderId, words });
    return answer.effect === undefined ? 'sent' : answer.status;
  }
  process.on('message', async (calls: RacingCall[]) => process.send!(await Promise.all(calls.map(call))));
  process.send!('ready');
}

void main();

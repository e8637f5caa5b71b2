// Wrapped tools in a process of release 0.2, whose folder is the working directory. It takes only types from today's code.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import pino from 'pino';
import type { TurnOptions } from '../../src/agents/turns/turn-state';

export type Job =
  | { turn: TurnOptions; input: { orderId: number; reason: string }; toolCallId?: string; finish?: boolean }
  | { method: 'confirm' | 'erase' | 'get' | 'reportFailure'; request: object };

const { createClient, protect } = createRequire(join(process.cwd(), 'package.json'))(
  './src/index.ts',
) as typeof import('onceward');
const [databaseUrl, url] = process.argv.slice(2);

async function main() {
  const client = await createClient({ databaseUrl, temporal: false, logger: pino({ level: 'silent' }) });

  async function work(job: Job) {
    if ('method' in job) return client[job.method](job.request as never);
    const turn = client.turn(job.turn);
    async function refund({ orderId }: typeof job.input) {
      const body = JSON.stringify({ target: turn.tenant, note: `${orderId}` });
      const { id } = (await (await fetch(`${url}/objects`, { method: 'POST', body })).json()) as { id: string };
      return { id };
    }
    const output = await protect(turn, { refund }).refund(job.input, { toolCallId: job.toolCallId });
    if (job.finish) await turn.finish();
    return { output, saved: turn.toJSON() };
  }

  process.on('message', (job: Job) => {
    void work(job)
      .catch((error: Error) => ({ error: error.message }))
      .then((answer) => process.send!(answer));
  });
  process.once('disconnect', () => process.exit());
  process.send!('ready');
}

void main();

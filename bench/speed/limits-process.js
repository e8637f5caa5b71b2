// A worker or an inline caller with one action.
import { randomUUID } from 'node:crypto';
import { defineAction } from '../../dist/index.js';
import { connect, TENANT } from '../contenders/onceward.js';
import { defineActions } from '../contenders/provider.js';
import { smallInput } from '../support/load.js';
import { timed } from '../support/timing.js';

export async function start(settings) {
  const [plain] = Object.values(defineActions(settings.actions));
  let inFlight = 0;
  const execute = (...call) => (inFlight++, plain.execute(...call).finally(() => inFlight--));
  const action = defineAction({ ...plain, execute });
  const client = await connect(settings, [action]);
  const request = (tenant, key = randomUUID()) => ({ tenant, key, input: smallInput(key) });

  async function run(tenant) {
    const { status } = await client.run(action, { ...request(tenant), wait: '10m' });
    if (status !== 'succeeded') throw new Error(`A call ended as ${status}`);
  }

  return {
    inFlight: () => inFlight,
    async submit({ count }) {
      for (let made = 0; made < count; made++) await client.submit(action, request(TENANT));
    },
    /** Returns the seconds that all the calls took. */
    async run({ count, callers = count }) {
      const caller = async () => {
        while (count-- > 0) await run(TENANT);
      };
      return (await timed(() => Promise.all(Array.from({ length: callers }, caller)))) / 1000;
    },
    /** Returns the milliseconds of calls made one after another, each for a new tenant. */
    async time({ count }) {
      const times = [];
      while (times.length < count) times.push(await timed(() => run(randomUUID())));
      return times;
    },
  };
}

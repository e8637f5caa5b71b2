// A wrapped tool that makes one POST, in a process whose requests are watched or not.
import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { toolInput } from '../support/load.js';
import { timed } from '../support/timing.js';

const tenant = 'acme';
const options = { method: 'POST', headers: { 'content-type': 'application/json' } };
const clients = {
  fetch: async (url, body) => (await fetch(url, { ...options, body })).json(),
  'node:http': async (url, body) => json((await once(request(url, options).end(body), 'response'))[0]),
};

export async function start({ databaseUrl, url, isWatched }) {
  // The package takes this to mean that another copy of it watches, and installs no hook.
  if (!isWatched) globalThis[Symbol.for('onceward.watches')] = new AsyncLocalStorage();
  const { createClient, protect } = await import('../../dist/index.js');
  const client = await createClient({ databaseUrl, inline: true, temporal: false });

  async function write(post) {
    const key = randomUUID();
    const turn = client.turn({ tenant, actor: `user-${key}`, conversationId: key, requestId: key });
    const tools = protect(turn, { save: (input) => post(`${url}/objects`, JSON.stringify(input)) });
    const { id } = await tools.save(toolInput(key));
    if (!id) throw new Error('A write made no object');
    await turn.finish();
  }

  return {
    async round(name, calls) {
      const before = process.cpuUsage();
      const times = [];
      while (times.length < calls) times.push(await timed(() => write(clients[name])));
      const { user, system } = process.cpuUsage(before);
      return { times, cpu: (user + system) / 1000 / calls };
    },
    async sawRequests() {
      const [{ operationId }] = (await client.list({ tenant, limit: 1 })).operations;
      return (await client.events({ tenant, operationId })).some(({ requests }) => requests);
    },
  };
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { createClient } from '../../../dist/index.js';
import { createDatabase } from '../../../dist/local/database.js';
import { actionsAt } from './actions.js';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

/** A worker and `onceward serve`, each in its own process, and a client in this one. */
export async function startService(stack) {
  const provider = await stack.provider();
  const databaseUrl = (await createDatabase(stack.postgres.url)).url;
  const { address } = stack.temporal;
  const env = { DATABASE_URL: databaseUrl, TEMPORAL_ADDRESS: address, PROVIDER_URL: provider.url };
  const client = await createClient({
    databaseUrl,
    temporal: { address, namespace: 'default' },
  });
  stack.keep({ stop: () => client.close() });

  const command = (verb, ...args) => {
    const config = ['worker', 'serve', 'mcp'].includes(verb) ? ['--config', path('config.js')] : [];
    return [path('../../../dist/cli/main.js'), verb, ...args, ...config];
  };
  const launch = (...args) => {
    const child = spawn(process.execPath, command(...args), { env, stdio: ['ignore', 'pipe', 'inherit'] });
    stack.keep({ stop: () => child.kill('SIGKILL') });
    return child.stdout;
  };
  launch('worker').resume();
  const [url] = /http:\/\/[\d.]+:\d+/.exec(await once(launch('serve', '--port=0'), 'data'));

  const tenant = 'acme';
  const token = await client.tokens.create({ name: 'bench', role: 'operator', tenant });
  const authorization = `Bearer ${token.token}`;
  async function api(route, body, headers) {
    const write = body && { method: 'POST', body: JSON.stringify(body) };
    return (await fetch(`${url}/v1/${route}`, { headers: { authorization, ...headers }, ...write })).json();
  }
  return { provider, client, actions: actionsAt(provider.url), tenant, url, token, authorization, api, command, env };
}

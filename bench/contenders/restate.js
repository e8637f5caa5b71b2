import { once } from 'node:events';
import { createServer } from 'node:http2';
import * as restate from '@restatedev/restate-sdk';
import { request } from 'undici';
import { defineActions, isRefusal, send } from './provider.js';

// The SDK needs it, and Node 20 lacks it.
Promise.withResolvers ??= () => {
  const resolvers = {};
  resolvers.promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
  return resolvers;
};

const REFUSED = 422;

// Not `fetch`, whose own cost would count against Restate's rate.
async function post(url, value, headers) {
  const { statusCode, body } = await request(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(value),
  });
  const answer = await body.json();
  if (statusCode < 300 || statusCode === REFUSED) return statusCode;
  throw new Error(`Restate answered ${statusCode}: ${answer.message}`);
}

export async function start({ restate: { admin, ingress, endpoint }, ...settings }) {
  const actions = defineActions(settings.actions);
  const write = (context, { action, input }) => {
    const key = context.rand.uuidv4();
    return context.run('send', () =>
      send(actions[action], key, input).catch((error) => {
        throw isRefusal(error) ? new restate.TerminalError(error.message, { errorCode: REFUSED }) : error;
      }),
    );
  };
  const services = [restate.service({ name: 'writer', handlers: { write } })];
  // Not `restate.serve`, which listens on every interface.
  const server = createServer(restate.createEndpointHandler({ services, logger: () => {} }));
  await once(server.listen(endpoint, '127.0.0.1'), 'listening');
  await post(`${admin}/deployments`, { uri: `http://127.0.0.1:${endpoint}` });

  return {
    async run(action, key, input) {
      const status = await post(`${ingress}/writer/write`, { action, input }, { 'idempotency-key': key });
      return status === REFUSED ? 'none' : 'happened';
    },
  };
}

import { once } from 'node:events';
import { createServer } from 'node:http2';
import * as restate from '@restatedev/restate-sdk';
import { request } from 'undici';
import { behindMarker, writeCarefully } from './careful.js';
import { attempt, defineActions, isRefusal, isSafeToRetry, lookUp, send, termsOf } from './provider.js';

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
  if (statusCode < 300) return answer;
  throw new Error(`Restate answered ${statusCode}: ${answer.message}`);
}

async function oneStep(context, action, key, input) {
  const step = () =>
    send(action, key, input).catch((error) => {
      if (isSafeToRetry(action, error)) throw error;
      throw new restate.TerminalError(error.message, { errorCode: isRefusal(error) ? REFUSED : 500 });
    });
  try {
    await context.run('send', step);
    return 'happened';
  } catch (error) {
    if (!(error instanceof restate.TerminalError)) throw error;
    return error.code === REFUSED ? 'none' : 'possible';
  }
}

function careful(context, action, key, input) {
  const step = (name, work) => context.run(name, work);
  return writeCarefully(termsOf(action), {
    now: () => context.date.now(),
    sleep: (ms) => context.sleep(ms),
    lookUp: () => step('lookUp', () => lookUp(action, key, input)),
    sendOnce: (notAfter) => behindMarker(step, () => attempt(action, key, input, notAfter)),
  });
}

export async function start({ restate: { admin, ingress, endpoint }, ...settings }) {
  const actions = defineActions(settings.actions);
  const way = settings.careful ? careful : oneStep;
  const write = (context, { action, input }) => way(context, actions[action], context.rand.uuidv4(), input);
  const services = [restate.service({ name: 'writer', handlers: { write } })];
  // Not `restate.serve`, which listens on every interface.
  const server = createServer(restate.createEndpointHandler({ services, logger: () => {} }));
  await once(server.listen(endpoint, '127.0.0.1'), 'listening');
  await post(`${admin}/deployments`, { uri: `http://127.0.0.1:${endpoint}` });

  return {
    run: (action, key, input) => post(`${ingress}/writer/write`, { action, input }, { 'idempotency-key': key }),
  };
}

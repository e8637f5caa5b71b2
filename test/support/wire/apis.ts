// Stand-ins that answer in each vendor's shapes, and the tool that a developer would write with each real client.
import { Octokit } from '@octokit/rest';
import { retry } from '@octokit/plugin-retry';
import { LogLevel, WebClient } from '@slack/web-api';
import axios from 'axios';
import axiosRetry from 'axios-retry';
import got from 'got';
import { Resend } from 'resend';
import Stripe from 'stripe';
import { serve, type Answer } from '../stand-ins/http';
import { keyStore } from '../stand-ins/keys';

export const TOKEN = 'planted-token';

export interface Api {
  error(status: number, message: string): unknown;
  made: object;
  requestIdHeader?: string;
}

export type Note = { text: string };

export interface RealClient {
  name: string;
  api: Api;
  /** The failures after which it sends again by itself. */
  resendsAfter: ('drop' | 500 | 429)[];
  /** Its resends carry the first request's idempotency key. */
  hasKey?: true;
  toolFor(url: string): (note: Note) => Promise<unknown>;
}

/** Every write makes an object, unless it has the `Idempotency-Key` of an earlier one. */
export async function startApi({ error, made, requestIdHeader }: Api) {
  const answer = (status: number, message: string): Answer => ({ status, body: error(status, message) });
  const errors = {
    'rate-limit': { ...answer(429, 'Slow down'), headers: { 'retry-after': '0' } },
    // Words that say nothing, so that only the status can tell.
    rejection: answer(422, 'Sorry'),
    'unknown-error': answer(400, 'Sorry'),
    'server-error': answer(500, 'Sorry'),
  };
  const keyed = keyStore({ now: Date.now, retention: Infinity, mismatch: errors['unknown-error'] });
  let objects = 0;
  const server = await serve({
    errors,
    requestIdHeader,
    handle: (request, work) =>
      keyed(request, work, () => {
        objects++;
        return work.crashes ? errors['server-error'] : { status: 200, body: made };
      }),
  });
  return { ...server, countObjects: () => objects };
}

export const REST: Api = { error: (_, message) => ({ message }), made: { id: 'obj_1' } };
const GITHUB: Api = {
  error: (status, message) => ({ message, status: String(status) }),
  made: { id: 9001, number: 1, state: 'open' },
  requestIdHeader: 'x-github-request-id',
};
export const SLACK: Api = {
  error: (status) => ({ ok: false, error: status === 429 ? 'ratelimited' : 'sorry' }),
  made: { ok: true, channel: 'C1', ts: '1.000001' },
  requestIdHeader: 'x-slack-req-id',
};
const RESEND: Api = { error: (statusCode, message) => ({ statusCode, name: 'sorry', message }), made: { id: 'e_1' } };

const headers = { authorization: `Bearer ${TOKEN}` };
const quiet = { debug() {}, info() {}, warn() {}, error() {} };
const email = { from: 'shop@example.com', to: 'ada@example.com', subject: 'Your order' };

export async function post(url: string, body: unknown) {
  const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error('That did not work');
  return response.json();
}

export function slackAt(url: string, retryConfig?: { retries: number; minTimeout: number }) {
  const logger = { ...quiet, setLevel() {}, getLevel: () => LogLevel.ERROR, setName() {} };
  return new WebClient(TOKEN, { slackApiUrl: `${url}/api/`, retryConfig, logger });
}

export const REAL_CLIENTS: RealClient[] = [
  { name: 'fetch', api: REST, resendsAfter: [], toolFor: (url) => (note) => post(`${url}/notes`, note) },
  {
    name: 'fetch, in a loop of three tries',
    api: REST,
    resendsAfter: ['drop', 500, 429],
    toolFor: (url) => async (note) => {
      for (let tries = 0; tries < 3; tries++) {
        const request = { method: 'POST', headers, body: JSON.stringify(note) };
        const response = await fetch(`${url}/notes`, request).catch(() => undefined);
        if (response?.ok) return response.json();
        if (response?.status === 422) break;
      }
      return 'I could not save the note';
    },
  },
  {
    name: 'axios',
    api: REST,
    resendsAfter: [],
    toolFor: (url) => async (note) => (await axios.post(`${url}/notes`, note, { headers })).data,
  },
  {
    name: 'axios with axios-retry',
    api: REST,
    resendsAfter: ['drop', 500, 429],
    toolFor(url) {
      const client = axios.create({ baseURL: url, headers });
      axiosRetry(client, { retryCondition: axiosRetry.isRetryableError });
      return async (note) => (await client.post('/notes', note)).data;
    },
  },
  {
    name: 'got',
    api: REST,
    resendsAfter: [],
    toolFor: (url) => (json) => got.post(`${url}/notes`, { json, headers }).json(),
  },
  {
    name: 'got, told to retry a POST',
    api: REST,
    resendsAfter: ['drop', 500, 429],
    toolFor: (url) => (json) =>
      got.post(`${url}/notes`, { json, headers, retry: { methods: ['POST'], backoffLimit: 1, noise: 0 } }).json(),
  },
  ...[undefined, Stripe.createFetchHttpClient()].map((httpClient): RealClient => ({
    name: httpClient ? 'stripe, through fetch' : 'stripe',
    api: {
      error: (status, message) => ({ error: { type: status < 500 ? 'invalid_request_error' : 'api_error', message } }),
      made: { id: 're_1', object: 'refund', status: 'succeeded' },
      requestIdHeader: 'request-id',
    },
    resendsAfter: ['drop', 500],
    hasKey: true,
    toolFor(url) {
      const { hostname: host, port } = new URL(url);
      const stripe = new Stripe(TOKEN, { host, port, protocol: 'http', httpClient });
      return (metadata) => stripe.refunds.create({ payment_intent: 'pi_1', metadata });
    },
  })),
  {
    name: 'resend, which returns its errors',
    api: RESEND,
    resendsAfter: [],
    toolFor: (baseUrl) => (note) => new Resend(TOKEN, { baseUrl }).emails.send({ ...email, ...note }),
  },
  {
    name: '@slack/web-api',
    api: SLACK,
    resendsAfter: ['drop', 500, 429],
    toolFor: (url) => (note) =>
      slackAt(url, { retries: 3, minTimeout: 1 }).chat.postMessage({ channel: 'C1', ...note }),
  },
  ...[Octokit, Octokit.plugin(retry)].map((Client): RealClient => ({
    name: Client === Octokit ? '@octokit/rest' : '@octokit/rest with its retry plugin',
    api: GITHUB,
    resendsAfter: Client === Octokit ? [] : ['drop', 500, 429],
    toolFor(baseUrl) {
      const octokit = new Client({ auth: TOKEN, baseUrl, log: quiet, retry: { retryAfterBaseValue: 1 } });
      return ({ text }) => octokit.issues.create({ owner: 'acme', repo: 'shop', title: text });
    },
  })),
];

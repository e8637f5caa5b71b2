// A caller or a worker in a process of its own. Both take intents over HTTP, and reply once they are done with one.
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client as PgClient } from 'pg';
import { createClient, OncewardError, type Action, type Client, type Outcome } from 'onceward';
import { isAtRest } from '../../src/domain/operation/outcome';
import { actionFor, AMOUNT, CONTRACTS, NEEDS_APPROVAL, type ContractName } from './contracts';
import type { Intent } from './plan';
import type { Answer } from './records';

export type Role = 'worker' | 'caller' | 'inline' | 'inline-no-temporal';

export interface ChildSettings {
  role: Role;
  urls: Record<ContractName, string>;
  freeze: number;
  journal: string;
}

const { role, urls, freeze, journal } = JSON.parse(process.argv[2]!) as ChildSettings;
const tenant = 'chaos';
const PATIENCE = 60_000;

/** Makes a call until the ledger answers. Each answer is written down at once, so that a kill does not hide it. */
async function ask({ target }: Intent, call: () => Promise<Outcome>, changed = false) {
  for (; ; await sleep(500)) {
    const askedAt = Date.now();
    const said = await call().then(
      (outcome) => ({ outcome, thrown: undefined }),
      (error) => ({ outcome: undefined, thrown: error instanceof OncewardError ? error.code : String(error) }),
    );
    const answer: Answer = { target, changed, askedAt, answeredAt: Date.now(), ...said };
    appendFileSync(journal, `${JSON.stringify(answer)}\n`);
    if (said.thrown !== 'unavailable') return said.outcome;
  }
}

/** An answer given inside a transaction counts only once the commit is acknowledged. */
async function inTransaction(work: (tx: PgClient) => Promise<Outcome>) {
  const tx = new PgClient(process.env.DATABASE_URL).on('error', () => {});
  const unavailable = (cause: unknown) => Promise.reject(new OncewardError('unavailable', 'No commit', { cause }));
  try {
    await tx.connect().catch(unavailable);
    await tx.query('begin').catch(unavailable);
    const outcome = await work(tx);
    await tx.query('commit').catch(unavailable);
    return outcome;
  } finally {
    void tx.end();
  }
}

async function pursue(client: Client, action: Action, intent: Intent) {
  const { target, habit } = intent;
  const input = { target, amount: AMOUNT, note: habit === 'approve' ? NEEDS_APPROVAL : undefined };
  const request = { tenant, key: target, input };
  const run = () => client.run(action, { ...request, wait: '2s' });

  let outcome = await ask(intent, () => {
    if (habit === 'in_transaction') return inTransaction((tx) => client.submit(action, { ...request, tx }));
    // Only a caller that waits takes steps. One that means to cancel does not wait.
    return role.startsWith('inline') && habit !== 'cancel' ? run() : client.submit(action, request);
  });
  if (!outcome) return;
  const ref = { tenant, operationId: outcome.operationId };
  if (habit === 'cancel') outcome = await ask(intent, () => client.cancel(ref));
  if (habit === 'approve') outcome = await ask(intent, () => client.approve({ ...ref, by: 'approver' }));
  if (habit === 'changed') {
    await ask(intent, () => client.submit(action, { ...request, input: { ...input, amount: AMOUNT + 1 } }), true);
  }

  const giveUpAt = Date.now() + PATIENCE;
  while (outcome && !isAtRest(outcome) && Date.now() < giveUpAt) outcome = await ask(intent, run);
  if (habit === 'retry' && outcome?.status === 'failed') await ask(intent, () => client.retry(ref));
}

async function connect(actions: Action[]) {
  if (role === 'caller') return createClient();
  if (role === 'inline') return createClient({ inline: true });
  if (role === 'inline-no-temporal') return createClient({ inline: true, temporal: false });
  const { createOwnWorker } = await import('../../src/cli/own-worker');
  const worker = await createOwnWorker({ actions });
  void worker.run();
  return worker.client;
}

async function main() {
  const actions = CONTRACTS.map((name) => actionFor(name, urls[name], freeze));
  const client = await connect(actions);
  const server = createServer(async (request, response) => {
    const intent = (await json(request).catch(() => undefined)) as Intent | undefined;
    if (intent) await pursue(client, actions[CONTRACTS.indexOf(intent.contract)]!, intent);
    response.end();
  });
  server.listen(0, '127.0.0.1', () => console.log(`Ready on port ${(server.address() as AddressInfo).port}.`));
}

void main();

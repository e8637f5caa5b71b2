// What a process does as an application's backend: it calls actions with keys, and passes on webhooks.
import { Client as PgClient } from 'pg';
import { OncewardError, type Outcome } from 'onceward';
import { isAtRest, isClosed } from '../../src/domain/operation/outcome';
import type { App } from './child';
import { NEEDS_APPROVAL } from './contracts';
import { needsApproval, type Intent } from './intents';
import { saidOf } from './journal';

export interface Call {
  kind: 'call';
  intent: Intent;
  /** An earlier delivery has done all that the intent's habit asks. */
  begun: boolean;
}

export interface Webhook {
  kind: 'webhook';
  intent: Intent;
  failed: boolean;
  objectId: string;
  operationId?: string;
}

/** A job that is not `done` is delivered again. */
export interface Progress {
  begun?: boolean;
  done?: boolean;
  /** The ledger did not answer. */
  unheard?: boolean;
}

const WAIT = '2s';

const codeOf = (error: unknown) => (error instanceof OncewardError ? error.code : String(error));

async function ask(app: App, { target }: Intent, call: () => Promise<Outcome>, changed?: true) {
  const askedAt = Date.now();
  const { outcome, thrown } = await call().then(
    (outcome) => ({ outcome, thrown: undefined }),
    (error) => ({ outcome: undefined, thrown: codeOf(error) }),
  );
  app.note({ target, changed, askedAt, answeredAt: Date.now(), outcome: outcome && saidOf(outcome), thrown });
  return outcome;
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

function requestOf(intent: Intent) {
  const { tenant, target, dollars } = intent;
  const input = { target, amount: dollars, note: needsApproval(intent) ? NEEDS_APPROVAL : undefined };
  return { tenant, key: target, input };
}

const run = (app: App, intent: Intent) =>
  app.client.run(app.ways[intent.contract].action, { ...requestOf(intent), wait: WAIT });

/** Returns nothing if the ledger did not answer. */
async function begin(app: App, intent: Intent) {
  const { client, settings } = app;
  const { tenant, habit } = intent;
  const { action } = app.ways[intent.contract];
  const request = requestOf(intent);

  const outcome = await ask(app, intent, () => {
    if (habit === 'in_transaction') return inTransaction((tx) => client.submit(action, { ...request, tx }));
    // Only an inline caller that waits takes steps.
    const takesSteps = settings.role.startsWith('inline') && habit !== 'cancel' && habit !== 'queued';
    return takesSteps || habit === 'for_workers' ? run(app, intent) : client.submit(action, request);
  });
  if (!outcome) return undefined;
  const ref = { tenant, operationId: outcome.operationId };
  if (habit === 'cancel') return ask(app, intent, () => client.cancel(ref));
  if (habit === 'approve') return ask(app, intent, () => client.approve({ ...ref, by: 'approver' }));
  if (habit === 'changed') {
    const input = { ...request.input, amount: intent.dollars + 1 };
    await ask(app, intent, () => client.submit(action, { ...request, input }), true);
  }
  return outcome;
}

export async function makeCall(app: App, { intent, begun }: Call): Promise<Progress> {
  const { tenant, lane, habit } = intent;
  const outcome = begun ? await ask(app, intent, () => run(app, intent)) : await begin(app, intent);
  if (!outcome) return { begun, unheard: true };
  if (habit === 'retry' && outcome.status === 'failed') {
    await ask(app, intent, () => app.client.retry({ tenant, operationId: outcome.operationId }));
    return { begun: true };
  }
  // Where workers serve they must carry on by themselves. Elsewhere only the next call can.
  const leavesToWorkers = lane !== 'inline' && habit !== 'retry';
  return { begun: true, done: leavesToWorkers ? isAtRest(outcome) : isClosed(outcome) };
}

export async function passOn(app: App, { intent, failed, objectId, operationId }: Webhook): Promise<Progress> {
  const { tenant, target, contract } = intent;
  const about = { tenant, objectId, operationId, action: contract, source: 'webhook' };
  const askedAt = Date.now();
  try {
    const answer = await (failed
      ? app.client.reportFailure({ ...about, reason: 'Returned' })
      : app.client.confirm(about));
    if ('status' in answer) app.note({ target, askedAt, answeredAt: Date.now(), outcome: saidOf(answer) });
    return { done: true };
  } catch (error) {
    // A `conflict` asks for the report to be sent again once an attempt has been settled.
    if (codeOf(error) !== 'conflict') app.note({ target, askedAt, answeredAt: Date.now(), thrown: codeOf(error) });
    return { unheard: codeOf(error) === 'unavailable' };
  }
}

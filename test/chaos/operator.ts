// Plays a person who reads the provider's records, and decides only what nothing else could settle.
import { OncewardError } from 'onceward';
import { isClosed } from '../../src/domain/operation/outcome';
import { missedMeans } from './judge/people';
import { readEntries } from './ledger';
import type { Entry } from './records';
import type { Stage } from './stage';

async function decide(stage: Stage, entry: Entry) {
  const { operationId, attempts: attempt, error } = entry.outcome;
  const { tenant, lane } = stage.intents.get(entry.target)!;
  const { providers } = stage;
  const client = stage.clients[lane];
  const isNeeded = () => !missedMeans(entry, Date.now(), providers.madeFor(entry.target, operationId), providers.truth);
  if (!isNeeded()) return;

  // The records are read last: until "it did not happen" is allowed, a request may still land.
  const { refusedDecisions } = await client.explain({ tenant, operationId });
  const [object] = providers.madeFor(entry.target, operationId);
  if (!isNeeded() || (!object && refusedDecisions.not_executed)) return;

  const mayResend = !refusedDecisions.resend && error?.code !== 'key_spent';
  const decision = object ? 'executed' : mayResend ? 'resend' : 'not_executed';
  const signed = { by: 'operator', reason: "Read the provider's records", wait: 0 };
  await client.reconcile({ tenant, operationId, attempt, decision, objectId: object?.id, ...signed });
}

/** The operation has moved on, or the ledger is down. */
function unlessPassing(error: unknown) {
  if (!(error instanceof OncewardError) || !['conflict', 'unavailable'].includes(error.code)) throw error;
}

/** Goes through the inbox again and again, until the run is over. */
export async function attendInbox(stage: Stage) {
  for (; ; await stage.pause(stage.plan.freeze / 8)) {
    // Where no worker runs, it is a look at the inbox that brings a dead caller's doubt there.
    await stage.clients.inline.list({ needsOperator: true, limit: 1 }).catch(unlessPassing);
    const waiting = await readEntries(stage.pool, stage.intents, 'o.person_since is not null').catch(() => []);
    const inDoubt = waiting.filter(({ outcome }) => outcome.needsOperator && !isClosed(outcome));
    await Promise.all(inDoubt.map((entry) => decide(stage, entry).catch(unlessPassing)));
  }
}

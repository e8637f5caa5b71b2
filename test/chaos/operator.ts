// Plays a person who reads the provider's records, and decides only what nothing else could settle.
import pLimit from 'p-limit';
import { OncewardError } from 'onceward';
import { isClosed } from '../../src/domain/operation/outcome';
import { lateness } from './contracts';
import { missedMeans } from './judge/people';
import { readEntries } from './ledger';
import { eventsOf, type Entry } from './records';
import type { Stage } from './stage';

/** The providers share this process, and a flood of decisions would keep them from answering in time. */
const AT_ONCE = 4;

/** The default `settleTime`. */
const MINUTE = 60_000;

async function decide(stage: Stage, entry: Entry) {
  const { operationId, attempts: attempt, error } = entry.outcome;
  const { tenant, lane } = stage.intents.get(entry.target)!;
  const { providers, plan } = stage;
  const client = stage.clients[lane];
  const isNeeded = () => !missedMeans(entry, Date.now(), providers.madeFor(entry.target, operationId), providers.truth);
  const abandons = lane === 'everyday' && plan.toolTimeout !== undefined;
  const sentAt = eventsOf(entry, 'attempt_started').at(-1)?.at ?? 0;
  const mayStillLand = Date.now() < sentAt + (lane === 'everyday' && !abandons ? MINUTE : lateness(plan.freeze));
  if (!isNeeded() || (mayStillLand && providers.madeFor(entry.target, operationId).length === 0)) return;

  // The records are read last: until "it did not happen" is allowed, a request may still land.
  const { refusedDecisions } = await client.explain({ tenant, operationId });
  const [object] = providers.madeFor(entry.target, operationId);
  const mustWait = !object && refusedDecisions.not_executed;
  if (!isNeeded() || (mustWait && !abandons)) return;

  const mayResend = !refusedDecisions.resend && error?.code !== 'key_spent';
  const decision = object ? 'executed' : mustWait ? 'abandon' : mayResend ? 'resend' : 'not_executed';
  const signed = { by: 'operator', reason: "Read the provider's records", wait: 0 };
  await client.reconcile({ tenant, operationId, attempt, decision, objectId: object?.id, ...signed });
}

/** The operation has moved on, or the ledger is down. */
function unlessPassing(error: unknown) {
  if (!(error instanceof OncewardError) || !['conflict', 'unavailable'].includes(error.code)) throw error;
}

/** Goes through the inbox again and again, until the run is over. */
export async function attendInbox(stage: Stage) {
  const inTurn = pLimit(AT_ONCE);
  for (; ; await stage.pause(Math.max(stage.plan.freeze / 8, 250))) {
    // Where no worker runs, it is a look at the inbox that brings a dead caller's doubt there.
    await stage.clients.inline.list({ needsOperator: true, limit: 1 }).catch(unlessPassing);
    const waiting = await readEntries(stage, 'o.person_since is not null').catch(() => []);
    const inDoubt = waiting.filter(({ outcome }) => outcome.needsOperator && !isClosed(outcome));
    await Promise.all(inDoubt.map((entry) => inTurn(() => decide(stage, entry)).catch(unlessPassing)));
  }
}

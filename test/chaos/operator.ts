import type { Client, OncewardError } from 'onceward';
import { isClosed } from '../../src/domain/operation/outcome';
import type { ContractName } from './contracts';
import { missedMeans, objectsOf } from './judge';
import type { Entry, Truth } from './records';

export async function listAll(client: Client) {
  let page = await client.list({ limit: 1000 });
  const all = page.operations;
  while (page.cursor) {
    page = await client.list({ limit: 1000, cursor: page.cursor });
    all.push(...page.operations);
  }
  return all;
}

type Listed = Awaited<ReturnType<typeof listAll>>[number];

export async function toEntry(client: Client, outcome: Listed): Promise<Entry> {
  return { contract: outcome.action as ContractName, outcome, events: await client.events(outcome) };
}

/**
 * Plays a person who reads the provider's records, and decides only what nothing else could settle. Returns how many
 * operations were open.
 */
export async function decideWhatIsLeft(client: Client, truth: () => Truth) {
  const open = (await listAll(client)).filter((operation) => !isClosed(operation));
  const decisions = open
    .filter(({ needsOperator }) => needsOperator)
    .map(async (operation) => {
      const { tenant, operationId, attempts: attempt, error } = operation;
      const entry = await toEntry(client, operation);
      // The records are read last: until "it did not happen" is allowed, a request may still land.
      const { refusedDecisions } = await client.explain(operation);
      if (missedMeans(entry, truth())) return;
      const [object] = objectsOf(truth(), operationId);
      if (!object && refusedDecisions.not_executed) return;

      const mayResend = !refusedDecisions.resend && error?.code !== 'key_spent';
      const decision = object ? 'executed' : mayResend ? 'resend' : 'not_executed';
      const signed = { by: 'operator', reason: "Read the provider's records", wait: 0 };
      await client.reconcile({ tenant, operationId, attempt, decision, objectId: object?.id, ...signed });
    });
  // A conflict means that the operation has moved on.
  const unlessConflict = (error: OncewardError) => (error.code === 'conflict' ? undefined : Promise.reject(error));
  await Promise.all(decisions.map((decision) => decision.catch(unlessConflict)));
  return open.length;
}

import { randomUUID } from 'node:crypto';
import { Client as PgClient } from 'pg';
import { z } from 'zod';
import { defineAction, NoEffectError } from 'onceward';
import type { ActionDefinition } from '../../src/domain/action/definition';
import type { ListRequest } from '../../src/queries/list';
import type { RunRequest } from '../../src/engine/submit';
import { tenant, type useFixtures } from './core';
import { ledgerWithClock } from './ledger';

const input = z.looseObject({ target: z.string(), ends: z.enum(['failed', 'unknown', 'approval']).optional() });
type Input = z.input<typeof input>;

/** An action with no provider, which ends as its input says. */
export const scripted = (name: string, more: Partial<ActionDefinition<typeof input, unknown>> = {}) =>
  defineAction({
    name,
    description: name,
    input,
    contract: 'none',
    target: ({ target }) => target,
    needsApproval: ({ input }) => input.ends === 'approval',
    async execute({ ends, objectId }) {
      if (ends === 'failed') throw new NoEffectError('Refused');
      if (ends === 'unknown') throw new Error('No answer');
      return { objectId: String(objectId ?? randomUUID()) };
    },
    ...more,
  });

export const refund = scripted('refund');
export const email = scripted('email');

/** A ledger of the test's own, with an inline client and no worker. */
export async function operatorsLedger(start: ReturnType<typeof useFixtures>) {
  const ledger = await ledgerWithClock(start);
  const connect = () => start.client({ ...ledger.settings, inline: true, temporal: false });
  const client = await connect();
  return {
    ...ledger,
    client,
    connect,

    /** Makes an operation, and returns its ID. */
    async make(given: Input, more: Partial<RunRequest<Input>> = {}, action = refund) {
      return (await client.run(action, { tenant, key: randomUUID(), input: given, ...more })).operationId;
    },

    /** The IDs in a list that claims to be complete. */
    async found(request: ListRequest | string) {
      const page = await client.list(typeof request === 'string' ? { search: request } : request);
      expect(page.incomplete).toBeUndefined();
      return idsOf(page);
    },

    /** An open transaction. */
    async begin() {
      const tx = new PgClient(ledger.settings.databaseUrl);
      await tx.connect();
      start.defer(() => tx.end());
      await tx.query('begin');
      return tx;
    },
  };
}

export const idsOf = ({ operations }: { operations: { operationId: string }[] }) =>
  operations.map(({ operationId }) => operationId);

/** SQL that adds copies of an operation's row, whose targets are `copy-1` and so on. */
export const copies = (id: string, count: number, envelope = `'{"target":"copy-' || n || '"}'`) => `
  insert into onceward.operations (id, tenant, action, task_queue, intent, generation, arguments_hash, payload_hash,
    target_hash, status, summary, version, created_at, updated_at, person_since, closed_at)
  select 'op_' || md5(id || n), tenant, action, task_queue, md5(id || n), 0, '', '', target_hash, status, summary, version,
    created_at, updated_at, person_since, closed_at
  from onceward.operations, generate_series(1, ${count}) n where id = '${id}' order by n;
  insert into onceward.requests select 'op_' || md5('${id}' || n), ${envelope}, '{}' from generate_series(1, ${count}) n`;

/** The operation that a turn's call made. */
export const refOf = (result: object) => ({ tenant, operationId: (result as { operationId: string }).operationId });

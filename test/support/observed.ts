// What clients with `observe` have stored.
import type { Client } from 'onceward';
import { observerOf } from '../../src/engine/observing/observer';

export interface Row {
  id: string;
  action: string;
  status: string;
  stopped: string | null;
  in_way: string | null;
  input: string | null;
  [column: string]: unknown;
}

/** A tenant's observations with their details, oldest first, once these clients have stored and weighed theirs. */
export async function observations(tenant: string, ...clients: [Client, ...Client[]]): Promise<Row[]> {
  for (const { context } of clients) await observerOf(context)?.flush();
  return clients[0].context.ledger.database.query(
    `select * from onceward.observations left join onceward.observation_details using (id) where tenant = $1 order by at`,
    [tenant],
  );
}

/** For each, `ran`, or why it would have been stopped and the place of the one in its way. */
export const findings = (rows: Row[]): string[] =>
  rows.map(({ stopped, in_way: inWay }) =>
    inWay ? `${stopped} ${rows.findIndex(({ id }) => id === inWay)}` : (stopped ?? 'ran'),
  );

import { Client, Connection } from '@temporalio/client';
import { table, target } from '../support/report.js';
import { sql } from '../support/stack.js';
import { enter } from './field.js';

const OPERATIONS = 10;

/** Temporal Cloud bills each start, activity, timer and signal, and the local activities of one task as one. */
function cloudActions(events) {
  const billed = ['workflowExecutionStarted', 'activityTaskStarted', 'timerStarted', 'workflowExecutionSignaled'];
  const tasks = events.flatMap((event) => event.markerRecordedEventAttributes?.workflowTaskCompletedEventId ?? []);
  const single = events.filter((event) => billed.some((kind) => event[`${kind}EventAttributes`]));
  return single.length + new Set(tasks.map(String)).size;
}

/** PostgreSQL numbers a transaction only once it writes or locks. */
async function writingTransactions({ url }) {
  const [{ next }] = await sql(url, 'select pg_snapshot_xmax(pg_current_snapshot())::text as next');
  return Number(next);
}

export async function cost(stack) {
  const connection = await Connection.connect({ address: stack.temporal.address });
  stack.keep({ stop: () => connection.close() });
  const { workflow } = new Client({ connection });
  // Its own transactions would be counted.
  await sql(stack.postgres.url, 'alter system set autovacuum = off');
  await sql(stack.postgres.url, 'select pg_reload_conf()');

  const rows = [];
  for (const name of ['onceward', 'plain', 'textbook']) {
    const { label, call } = await enter(stack, name);
    const before = await writingTransactions(stack.postgres);
    await call('load', { callers: 1, count: OPERATIONS });
    const commits = ((await writingTransactions(stack.postgres)) - before) / OPERATIONS;
    const { events } = await workflow.getHandle(await call('lastWorkflowId')).fetchHistory();
    rows.push([label, events.length, cloudActions(events), commits]);
  }
  table(['One success', 'History events', 'Temporal Cloud actions', 'PostgreSQL commits'], rows);

  const [[, events, actions, commits]] = rows;
  return [
    target('History events of a success', events, '', { atMost: 6 }),
    target('Temporal Cloud actions of a success', actions, '', { atMost: 2 }),
    target('Ledger commits of a success', commits, '', { atMost: 3 }),
  ];
}

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { leaseDue } from '../../dist/ledger/due.js';
import { Ledger } from '../../dist/ledger/ledger.js';
import { faults } from '../../dist/testing/index.js';
import { connect, TENANT } from '../contenders/onceward.js';
import { defineActions } from '../contenders/provider.js';
import { contenders } from '../contenders/index.js';
import { smallInput } from '../support/load.js';
import { figure, table, target } from '../support/report.js';
import { sql } from '../support/stack.js';
import { takingTurns } from '../support/timing.js';
import { fill } from './fill.js';

const SIZES = [10_000, 1_000_000];
const ROUNDS = 100;
const KNOWN = 200;
const SWEPT = 25;

/** Fills one ledger, and returns what is timed on it. No job asks for the same row twice. */
async function prepare(stack, size) {
  const provider = await stack.provider();
  const settings = await stack.settings(contenders.onceward, { write: { url: provider.url, contract: 'none' } });
  const { write } = defineActions(settings.actions);
  const input = smallInput('customer');

  const worker = await stack.child(contenders.onceward.module, settings);
  provider.script({}, faults.status(400), faults.dropReply());
  for (const key of ['succeeded', 'failed', 'unknown']) await worker.call('run', 'write', key, input);
  await worker.kill();

  const ledger = await Ledger.open(settings);
  const client = await connect({ ...settings, noWorker: true });
  stack.keep({ stop: () => Promise.all([client.close(), ledger.close()]) });
  const intents = Array.from({ length: KNOWN }, (_, n) => ledger.identity.intent(TENANT, 'write', `known-${n}`));
  await fill(settings.databaseUrl, size, intents);
  await sql(settings.databaseUrl, `update onceward.operations set due_at = created_at where seq % ${size / 5000} = 0`);
  await sql(
    settings.databaseUrl,
    `update onceward.operations set due_at = created_at, closed_at = null, task_queue = 'open'
     where seq % ${size / 5000} = 1 and task_queue = 'filled' and status = 'succeeded' and intent <> all($1)`,
    [intents],
  );

  const turn = (requestId, target) =>
    client.turn({ tenant: TENANT, conversationId: target, requestId }).call(write, smallInput(target), { wait: 0 });
  const listed = async (filter, count) => assert.equal((await client.list(filter)).operations.length, count);
  const objectId = (n) =>
    `obj_${createHash('md5')
      .update(String((n + 1) * (size / KNOWN)))
      .digest('hex')}`;
  return {
    Repeat: async (n) => assert((await client.run(write, { tenant: TENANT, key: `known-${n}`, input })).repeat),
    'Turn call, new': async (n) => assert.equal((await turn(`first-${n}`, `target-${n}`)).status, 'pending'),
    'Turn call, held': async (n) => assert.equal((await turn(`second-${n}`, `target-${n}`)).reason, 'held'),
    'Inbox of a quiet tenant': () => listed({ needsPerson: true, tenant: TENANT }, 1),
    Inbox: () => listed({ needsPerson: true }, 50),
    'Search by identifier': (n) => listed({ identifier: objectId(n) }, 1),
    'Search by tenant': (n) => listed({ tenant: `tenant-${n % 97}` }, 50),
    'Search by status': () => listed({ status: 'failed' }, 50),
    'Search by an action never used': () => listed({ action: 'unused' }, 0),
    [`Sweep, ${SWEPT} due and open`]: async () =>
      assert.equal((await leaseDue(ledger.database, 'open', SWEPT)).length, SWEPT),
    [`Sweep, ${SWEPT} due and closed`]: async () =>
      assert.equal((await leaseDue(ledger.database, 'filled', SWEPT)).length, SWEPT),
    'Sweep, nothing due': async () => assert.equal((await leaseDue(ledger.database, 'quiet', SWEPT)).length, 0),
  };
}

export async function ledger(stack) {
  const [small, large] = await Promise.all(SIZES.map((size) => prepare(stack, size)));
  const rows = [];
  for (const name of Object.keys(small)) rows.push([name, ...(await takingTurns([small[name], large[name]], ROUNDS))]);
  table(
    ['Median ms', ...SIZES.map((size) => `${figure(size)} operations`)],
    rows.map(([name, ...times]) => [name, ...times.map(figure)]),
  );
  return rows.map(([name, few, many]) =>
    target(`${name}, on 1,000,000 against 10,000`, many / few, 'x', { atMost: 1.5 }),
  );
}

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { createClient } from '../../dist/index.js';
import { catchUpBatch } from '../../dist/ledger/derived/catch-up.js';
import { leaseDue } from '../../dist/ledger/jobs/due.js';
import { Ledger } from '../../dist/ledger/ledger.js';
import { faults } from '../../dist/testing/index.js';
import { connect, TENANT } from '../contenders/onceward.js';
import { defineActions } from '../contenders/provider.js';
import { contenders } from '../contenders/index.js';
import { smallInput } from '../support/load.js';
import { figure, say, table, target } from '../support/report.js';
import { sql } from '../support/stack.js';
import { takingTurns, timed } from '../support/timing.js';
import { fill, SHARED_TARGET, tenantOf } from './fill.js';

const SIZES = [10_000, 1_000_000];
const ROUNDS = 100;
/** The rounds with their warm-up. */
const ASKED = 120;
const SWEPT = 25;
const DAY = 86_400_000;

const md5 = (text) => createHash('md5').update(String(text)).digest('hex');

// What round `n` asks about. These are spread over the ledger, so that no job asks for the same row twice.
const repeatedCopy = (size, n) => ((n + 1) * size) / 125;
const oldCustomer = (size, n) => (n * size) / 1000 + 2;
const newCustomer = (size, n) => oldCustomer(size, n) + size / 8;

/** Makes one real operation of each kind that the ledger is filled with. */
async function makeModels(settings, provider) {
  const { url } = provider;
  const { write, reviewed, findable } = defineActions({
    write: { url, contract: 'none' },
    reviewed: { url, contract: 'none', needsApproval: () => true },
    findable: { url, contract: 'none', lookup: true },
  });
  const client = await createClient({ databaseUrl: settings.databaseUrl, inline: true, temporal: false });
  const make = async (key, action, fault = {}) => {
    provider.script(fault);
    return (await client.run(action, { tenant: TENANT, key, input: smallInput('customer') })).operationId;
  };
  const models = {
    succeeded: await make('succeeded', write),
    flagged: await make('flagged', write),
    failed: await make('failed', write, faults.status(400)),
    unknown: await make('unknown', write, faults.dropReply()),
    settled: await make('settled', findable, faults.dropReply()),
    awaiting: await make('awaiting', reviewed),
  };
  await client.confirm({ tenant: TENANT, operationId: models.flagged, objectId: 'a second', source: 'bench' });
  await client.close();
  return models;
}

async function prepare(settings, provider, size) {
  const { databaseUrl } = settings;
  const models = await makeModels(settings, provider);
  const ledger = await Ledger.open(settings);
  await ledger.close();
  const { identity } = ledger;
  const rounds = Array.from({ length: ASKED }, (_, n) => n);
  const intents = rounds.map((n) => ({
    n: repeatedCopy(size, n),
    intent: identity.intent(TENANT, 'write', `known-${n}`),
  }));
  const names = rounds.map((n) => {
    const customer = oldCustomer(size, n);
    const subject = identity.name('subject', tenantOf(customer), `customer-${customer}@example.com`);
    return { customer, subject, conversation: identity.name('conversation', tenantOf(customer), `chat-${customer}`) };
  });
  await fill(databaseUrl, size, { models, intents, names });

  const every = size / 5000;
  await sql(
    databaseUrl,
    `insert into onceward.wakeups select id, 'closed', created_at from onceward.operations where seq % ${every} = 0`,
  );
  await sql(
    databaseUrl,
    `update onceward.operations set due_at = created_at, closed_at = null, task_queue = 'open'
     where seq % ${every} = 1 and task_queue = 'filled' and status = 'succeeded' and intent <> all($1)`,
    [intents.map(({ intent }) => intent)],
  );
}

/** Does what a worker does after an upgrade, and returns the milliseconds that it took. */
async function index(settings) {
  const ledger = await Ledger.open(settings);
  const took = await timed(async () => {
    for (let more = true; more;) more = await catchUpBatch(ledger);
  });
  await ledger.close();
  await sql(settings.databaseUrl, 'vacuum analyze');
  await sql(settings.databaseUrl, 'checkpoint');
  return took;
}

/** What an operator asks. Each answer is as large on either ledger, though the inbox's totals count more. */
function readsOf(client, size) {
  const listed = async (filter, count) => {
    const { operations, incomplete } = await client.list(filter);
    assert.deepEqual([operations.length, incomplete], [count, undefined]);
  };
  const search = (textOf, count) => (n) => listed({ search: textOf(newCustomer(size, n)) }, count);
  const idOf = (customer) => `op_${md5(`id${customer * 4 + 1}`)}`;
  const counted = async (filter) => assert((await client.overview(filter)).week.total.operations > 0);
  const day = new Date(Date.now() - 21 * DAY).toISOString().slice(0, 10);
  return {
    'Inbox with totals': async () => assert((await client.inbox()).total >= size / 100),
    'Inbox of one action, with totals': async () =>
      assert.equal((await client.inbox({ action: 'email', limit: 25 })).operations.length, 25),
    'Inbox of a quiet tenant, with totals': async () =>
      assert.equal((await client.inbox({ tenant: 'tenant-1' })).total, 0),
    'Next in the inbox': async (n) =>
      assert(await client.nextInInbox({ operationId: `op_${md5(`id${n * 100 + 3}`)}` })),
    'List of what needs a person': () => listed({ needsPerson: true }, 50),
    Overview: () => counted({}),
    'Overview of one tenant': () => counted({ tenant: TENANT }),
    'Search by target': search((customer) => `PI_${md5(customer * 2)}`, 2),
    'Search by a target that a tenth share': search(() => SHARED_TARGET, 50),
    'Search by subject': search((customer) => `Customer-${customer}@Example.com`, 4),
    'Search by subject, in one tenant': (n) => {
      const customer = newCustomer(size, n);
      return listed({ search: `customer-${customer}@example.com`, tenant: tenantOf(customer) }, 4);
    },
    'Search by a subject that 0.1 stored': (n) => listed({ search: `Customer-${oldCustomer(size, n)}@example.com` }, 4),
    'Search by key': search((customer) => `return-${customer * 4}`, 1),
    'Search by conversation': search((customer) => `chat-${customer}`, 2),
    'Search by a conversation that 0.1 stored': (n) => listed({ search: `chat-${oldCustomer(size, n)}` }, 2),
    'Search by request': search((customer) => `message-${customer * 4 + 1}`, 1),
    "Search by a provider's ID": search((customer) => `OBJ_${md5(customer * 4)}`, 1),
    "Search by the start of an operation's ID": search((customer) => idOf(customer).slice(3, 13), 1),
    'Search by a console link': search((customer) => `https://example.com/console/operations/${idOf(customer)}`, 1),
    'Search that finds nothing': search((customer) => `nobody-${customer}`, 0),
    'Related operations': async (n) => {
      const customer = newCustomer(size, n);
      const { target, conversation } = await client.related({
        tenant: tenantOf(customer),
        operationId: idOf(customer),
      });
      assert.deepEqual([target.operations.length, conversation.operations.length], [1, 1]);
    },
    'List by exact identifier': (n) => listed({ identifier: `req_${md5(newCustomer(size, n))}` }, 1),
    'List by tenant': (n) => listed({ tenant: tenantOf(newCustomer(size, n)), limit: 5 }, 5),
    'List by status': () => listed({ status: 'failed' }, 50),
    'List by flag': () => listed({ flagged: true, limit: 1 }, 1),
    'List by a day three weeks ago': () => listed({ since: day, until: day }, 50),
    'List by an action never used': () => listed({ action: 'unused' }, 0),
  };
}

/** What is timed on one ledger, in order. The sweeps come first, while none of their rows is cached. */
async function jobsOf(stack, settings, size) {
  const ledger = await Ledger.open(settings);
  const client = await connect({ ...settings, noWorker: true });
  stack.keep({ stop: () => Promise.all([client.close(), ledger.close()]) });
  const { write } = defineActions(settings.actions);
  const input = smallInput('customer');
  const sweep = (queue, count) => async () =>
    assert.equal((await leaseDue(ledger.database, queue, SWEPT)).length, count);
  const turn = (requestId, target) =>
    client.turn({ tenant: TENANT, conversationId: target, requestId }).call(write, smallInput(target), { wait: 0 });
  const reads = readsOf(client, size);
  const jobs = {
    [`Sweep, ${SWEPT} due and closed`]: sweep('closed', SWEPT),
    [`Sweep, ${SWEPT} due and open`]: sweep('open', SWEPT),
    'Sweep, nothing due': sweep('quiet', 0),
    ...reads,
    Repeat: async (n) => assert((await client.run(write, { tenant: TENANT, key: `known-${n}`, input })).repeat),
    'Turn call, new': async (n) => assert.equal((await turn(`first-${n}`, `target-${n}`)).status, 'pending'),
    'Turn call, held': async (n) => assert.equal((await turn(`second-${n}`, `target-${n}`)).reason, 'held'),
    'Turn call, new, and then a search for it': async (n) => {
      await turn(`third-${n}`, `fresh-${n}`);
      assert.equal((await client.list({ search: `fresh-${n}`, tenant: TENANT })).operations.length, 1);
    },
  };
  return { jobs, reads };
}

/** Times the ledgers that `prepare` and `index` have made, one for each size. */
async function measure(stack, ledgers) {
  const [small, large] = await Promise.all(ledgers.map((settings, at) => jobsOf(stack, settings, SIZES[at])));
  const rows = [];
  for (const [name, job] of Object.entries(small.jobs)) {
    rows.push([name, ...(await takingTurns([job, large.jobs[name]], ROUNDS))]);
  }
  table(
    ['Median ms', ...SIZES.map((size) => `${figure(size)} operations`)],
    rows.map(([name, ...times]) => [name, ...times.map(figure)]),
  );
  const slowest = Math.max(...rows.filter(([name]) => name in large.reads).map(([, , many]) => many));
  return [
    target('The slowest inbox, overview, search or list, on 1,000,000', slowest, ' ms', { atMost: 50 }),
    ...rows.map(([name, few, many]) =>
      target(`${name}, on 1,000,000 against 10,000`, many / few, 'x', { atMost: 1.5 }),
    ),
  ];
}

export async function ledger(stack) {
  const ledgers = [];
  for (const size of SIZES) {
    const provider = await stack.provider();
    const settings = await stack.settings(contenders.onceward, { write: { url: provider.url, contract: 'none' } });
    await prepare(settings, provider, size);
    say(`Indexing ${figure(size)} operations for search took ${figure((await index(settings)) / 1000)} s.`);
    ledgers.push(settings);
  }
  return measure(stack, ledgers);
}

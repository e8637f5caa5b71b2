// The console on PostgreSQL alone: with a worker its buttons take effect, and with none it says what they wait for.
import { fakeAction, faults } from 'onceward/testing';
import type { FakeActionOptions } from '../../src/testing/fake-action';
import { pathOf } from '../../src/server/console/format';
import { quickRetry, ref, request, tenant, until, useFixtures } from '../support/core';
import { ledgerWithClock } from '../support/ledger';
import { useServers } from '../support/servers';
import { startService } from '../support/service';

const start = useFixtures(useServers());

const WAITS = 'No running worker has its action';
const PROMISES =
  /Approving sends|and send|Sends the same|Runs the lookup|will be (looked up|tried|sent)|may still settle|Recovery is under way|being carried out/;

/** What a person reads on a page. */
const textOf = (page: string) => page.replace(/<[^>]*>/g, '').replace(/\s+/g, ' ');

async function setUp(options: Partial<FakeActionOptions> = {}) {
  const ledger = await ledgerWithClock(start);
  const provider = await start.provider({ keyRetention: options.contract ? '24h' : 'none' });
  const action = fakeAction({ url: provider.url, contract: 'none', retry: quickRetry, ...options });
  const alone = { ...ledger.settings, temporal: false } as const;
  // The console's own client has no action, as when it is shared by several services.
  const [client, service] = [await start.client(alone), await startService(await start.client(alone), [])];
  start.defer(service.stop);
  const session = await client.tokens.openSession(await service.as('operator', 'ada'));
  const cookie = `onceward_session=${session}`;

  const load = async (path: string, banner = '') =>
    (await fetch(service.url + path, { headers: { cookie: `${cookie}; ${banner}` } })).text();

  /** Sends a form with the state that its page shows, and returns the text of the page that follows. */
  async function send(path: string, fields: Record<string, string>) {
    const [, basedOn = ''] = /name="basedOn" value="([^"]*)"/.exec(await load(path)) ?? [];
    const response = await fetch(service.url + path, {
      method: 'POST',
      headers: { cookie, origin: service.url },
      body: new URLSearchParams({ basedOn, ...fields }),
      redirect: 'manual',
    });
    const next = response.headers.get('location');
    return textOf(next ? await load(next, response.headers.getSetCookie()[0]!.split(';')[0]) : await response.text());
  }

  const read = async (path: string) => textOf(await load(path));
  return {
    ...{ ...ledger, provider, action, client, load, read, send },
    startWorker: () => start.worker([action], alone),
    shows: (path: string, text: string) => until(async () => (await read(path)).includes(text), 20_000),
  };
}

function expectToWait(text: string) {
  expect(text).toContain(WAITS);
  expect(text).not.toMatch(PROMISES);
}

describe.each(['its page', 'the inbox'])('an approval from %s', (from) => {
  async function awaitingApproval() {
    const stage = await setUp({ needsApproval: () => true });
    const { operationId: id } = await stage.client.run(stage.action, request());
    const form = from === 'its page' ? pathOf(id) : `/console/selection?command=approve&id=${id}`;
    return { ...stage, form, path: pathOf(id), approve: () => stage.send(form, { command: 'approve', id }) };
  }

  test('is sent by a worker', async () => {
    const { provider, form, path, read, shows, approve, startWorker } = await awaitingApproval();
    await startWorker();
    await shows(form, 'Approving sends exactly what is shown');
    expect(await read(form)).not.toContain(WAITS);
    expect(await approve()).not.toContain(WAITS);
    await shows(path, 'This happened');
    expect(provider.requests).toHaveLength(1);
  });

  test('says before and after that it waits for a worker, and is sent when one starts', async () => {
    const { provider, form, path, read, shows, approve, startWorker } = await awaitingApproval();
    for (const text of [await read(form), await approve(), await read(path), await read('/console/operations')]) {
      expectToWait(text);
    }
    expect(provider.requests).toHaveLength(0);
    await startWorker();
    await shows(path, 'This happened');
    expect(provider.requests).toHaveLength(1);
  });
});

describe.each(['its page', 'the inbox'])('a recheck from %s', (from) => {
  /** Doubt that has used up its one attempt, and that a resend under its key would settle. */
  async function exhausted() {
    const stage = await setUp({ contract: { keyRetention: '24h' }, retry: { ...quickRetry, maxAttempts: 1 } });
    stage.provider.script(faults.dropReply());
    const path = pathOf((await stage.client.run(stage.action, request())).operationId);
    const recheck = () => stage.send(from === 'its page' ? path : '/console', { command: 'recheck', tenant });
    return { ...stage, path, recheck };
  }

  test('is made by a worker', async () => {
    const { provider, path, read, shows, recheck, startWorker } = await exhausted();
    await startWorker();
    await shows(path, 'Runs the lookup again');
    expect(await recheck()).not.toMatch(/waits for a worker/);
    await shows(path, 'This happened');
    expect(await read('/console')).toContain('Nothing needs a person');
    expect([provider.requests.length, provider.count()]).toEqual([2, 1]);
  });

  test('stays in the inbox with no worker, and is made when one starts', async () => {
    const { provider, path, read, shows, recheck, startWorker } = await exhausted();
    expectToWait(await read(path));
    const answer = await recheck();
    expect(answer).toContain('waits for a worker');
    expect(answer).not.toMatch(PROMISES);
    expect(await read('/console')).toContain('1 operation waits for a person');
    await startWorker();
    await shows(path, 'This happened');
    expect([provider.requests.length, provider.count()]).toEqual([2, 1]);
  });
});

test.each(['a worker', 'no worker'])('an erasure that had to wait is done on closing it, with %s', async (who) => {
  const { provider, action, client, read, send, shows, startWorker } = await setUp();
  if (who === 'a worker') await startWorker();
  provider.script(faults.dropReply());
  const doubt = await client.run(action, { ...request('ada@example.com'), subjects: ['ada@example.com'] });
  const path = pathOf(doubt.operationId);
  expect(await client.erase({ tenant, subject: 'ada@example.com' })).toMatchObject({ left: [{ scheduled: true }] });
  expect(await read(path)).toContain('ada@example.com');

  await send(path, { command: 'reconcile', attempt: '1', decision: 'executed', reason: 'In the dashboard' });
  await shows(path, 'The request was erased');
  expect(await read(path)).not.toContain('ada@example.com');
});

describe('with no worker', () => {
  test('a retry says before and after that it waits for one', async () => {
    const { provider, action, client, read, send, shows, startWorker } = await setUp();
    provider.script(faults.status(400));
    const path = pathOf((await client.run(action, request())).operationId);
    expectToWait(await read(path));
    expectToWait(await send(path, { command: 'retry' }));
    await startWorker();
    await shows(path, 'The retry: This happened');
    expect(provider.count()).toBe(1);
  });

  test('a resend says before and after that it waits for one', async () => {
    const { provider, action, client, read, send, shows, moveClock, startWorker } = await setUp();
    provider.script(faults.loseRequest());
    const path = pathOf((await client.run(action, request())).operationId);
    await moveClock(3_600_000);
    expectToWait(await read(path));
    expectToWait(await send(path, { command: 'reconcile', attempt: '1', decision: 'resend', reason: 'Not there' }));
    await startWorker();
    await shows(path, 'This happened');
    expect(provider.count()).toBe(1);
  });

  test('doubt is not said to settle by itself', async () => {
    const retry = { initialDelay: '1h', maxDelay: '1h' } as const;
    const { provider, action, client, read } = await setUp({ contract: { keyRetention: '24h' }, retry });
    provider.script(faults.dropReply());
    const doubt = await client.run(action, { ...request(), wait: 1 });
    await until(async () => (await client.get(ref(doubt))).status === 'unknown');
    expectToWait(await read(pathOf(doubt.operationId)));
    expectToWait(await read('/console/operations'));
  });

  test('resuming says that what the pause held still waits for one', async () => {
    const { action, client, send } = await setUp();
    await client.pause({ action: action.name, tenant, by: 'ada', force: true });
    expect(await client.run(action, { ...request(), wait: '2s' })).toMatchObject({ waiting: { why: 'paused' } });
    const resumed = await send('/console', { command: 'resume', action: action.name, tenant });
    expect(resumed).toMatch(/Lifted the pause.* 1 operation still waits for a worker/);
  });

  test('an open page learns that one has started', async () => {
    const { action, client, load, startWorker } = await setUp({ needsApproval: () => true });
    const path = pathOf((await client.run(action, request())).operationId);
    const [, seen] = /data-version="([^"]*)"/.exec(await load(path))!;
    await startWorker();
    await until(async () => (await load(`${path}/changes.js?seen=${seen}`)).includes('Approve and send'), 10_000);
    expect(await load(path)).not.toContain(WAITS);
  });
});

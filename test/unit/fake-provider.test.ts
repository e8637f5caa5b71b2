import { NoEffectError, UncertainError } from 'onceward';
import { fakeAction, faults, startFakeProvider, type FakeProvider } from 'onceward/testing';
import type { FakeProviderOptions } from '../../src/testing/fake-store';

let provider: FakeProvider;
let time: number;

async function start(options: FakeProviderOptions = {}) {
  time = 0;
  provider = await startFakeProvider({ now: () => time, ...options });
}

const action = () => fakeAction({ url: provider.url, contract: { keyRetention: '1h' }, lookup: true });
const context = { operationId: 'op_1', tenant: 'acme', prepared: undefined };
const write = (key = 'k', target = 'a', signal = new AbortController().signal) =>
  action().execute({ target }, { ...context, signal, idempotencyKey: key, attempt: 1 });
const lookup = () =>
  action().lookup!({ target: 'a' }, { ...context, signal: new AbortController().signal, firstSentAt: new Date(0) });
const errorOf = (promise: Promise<unknown>) =>
  promise.then(
    () => Promise.reject(new Error('it succeeded')),
    (error) => error,
  );

afterEach(() => provider.stop());

test('a key replays its object until it expires', async () => {
  await start({ keyRetention: '1h' });
  expect(await write()).toEqual({ objectId: 'obj_1', requestId: 'req_1', result: { id: 'obj_1', target: 'a' } });
  time = 3_599_999;
  expect(await write()).toMatchObject({ objectId: 'obj_1', requestId: 'req_2' });
  time = 3_600_000;
  expect(await write()).toMatchObject({ objectId: 'obj_2' });
  expect(provider.requests.map(({ key, operationId, time }) => [key, operationId, time])).toEqual([
    ['k', 'op_1', 0],
    ['k', 'op_1', 3_599_999],
    ['k', 'op_1', 3_600_000],
  ]);
});

test('without keys every write makes an object', async () => {
  await start({ keyRetention: 'none' });
  await Promise.all([write(), write(), write('k', 'b')]);
  expect([provider.count(), provider.count({ target: 'a' }), provider.count({ target: 'c' })]).toEqual([3, 2, 0]);
});

test('the same key with another body is a mismatch', async () => {
  await start();
  await write();
  await expect(write('k', 'b')).rejects.toThrow('422 (key_mismatch)');
  expect(provider.count()).toBe(1);
});

test.each([
  ['a lost request', faults.loseRequest(), 0],
  ['a dropped reply', faults.dropReply(), 1],
  ['a 500 without a commit', faults.status(500), 0],
  ['a 502 after the commit', faults.status(502, { commit: true }), 1],
])('%s is uncertain, and a resend ends with one object', async (_name, fault, objects) => {
  await start();
  provider.script(fault);
  expect(await errorOf(write())).not.toBeInstanceOf(NoEffectError);
  expect(provider.count()).toBe(objects);
  expect(await write()).toMatchObject({ objectId: 'obj_1' });
  expect(provider.count()).toBe(1);
});

test('a request that is never answered has committed', async () => {
  await start();
  provider.script(faults.neverAnswer());
  const caller = new AbortController();
  const arrival = provider.nextRequest({ key: 'k' });
  const first = errorOf(write('k', 'a', caller.signal));
  await arrival;
  expect(await write()).toMatchObject({ objectId: 'obj_1' });
  caller.abort();
  expect(await first).toMatchObject({ name: 'AbortError' });
});

test('a key held before its commit answers 409', async () => {
  await start();
  const hold = faults.holdBeforeCommit();
  provider.script(hold);
  const first = write();
  await hold.reached;
  expect(await errorOf(write())).toMatchObject({ name: 'UncertainError', message: expect.stringContaining('409') });
  expect(provider.count()).toBe(0);
  hold.release();
  expect(await first).toMatchObject({ objectId: 'obj_1' });
});

test('a hold after the commit has made its object, and a delay ends by itself', async () => {
  await start();
  const hold = faults.holdAfterCommit('20ms');
  provider.script(hold);
  const first = write();
  await hold.reached;
  expect(provider.count()).toBe(1);
  expect(await first).toMatchObject({ objectId: 'obj_1' });
});

test('a late commit lands after the caller has been cut off', async () => {
  await start();
  const late = faults.lateCommit();
  provider.script(late);
  await expect(write()).rejects.toThrow('fetch failed');
  expect(await lookup()).toEqual({ found: false });
  late.release();
  expect(await lookup()).toMatchObject({ found: true, objectId: 'obj_1' });
});

test.each([
  [500, UncertainError],
  [402, NoEffectError],
])('a stored %i is replayed under its key alone', async (status, type) => {
  await start({ storesFailures: true });
  provider.script(faults.status(status));
  for (const error of [await errorOf(write()), await errorOf(write())]) {
    expect(error).toBeInstanceOf(type);
    expect(error.keySpent).toBe(true);
  }
  expect(await write('other')).toMatchObject({ objectId: 'obj_1' });
});

test('a rate limit is retryable and is not stored', async () => {
  await start({ storesFailures: true });
  provider.script(faults.status(429, { retryAfter: '2s' }));
  expect(await errorOf(write())).toMatchObject({ retryable: true, retryAfter: '2s', keySpent: false });
  expect(await write()).toMatchObject({ objectId: 'obj_1' });
});

test('refused connections did nothing, and the provider comes back at the same URL', async () => {
  await start();
  provider.refuseConnections();
  expect(await errorOf(write())).toMatchObject({ name: 'NoEffectError', retryable: true });
  await provider.acceptConnections();
  expect(await write()).toMatchObject({ objectId: 'obj_1' });
});

test('lookups lag and fail', async () => {
  await start({ lookupLag: '1m' });
  await write();
  expect(await lookup()).toEqual({ found: false });
  time = 60_000;
  provider.scriptLookups(faults.status(503), faults.loseRequest());
  await expect(lookup()).rejects.toThrow('503');
  await expect(lookup()).rejects.toThrow('fetch failed');
  expect(await lookup()).toMatchObject({ found: true });
  expect([provider.requests.length, provider.lookups.length]).toEqual([1, 4]);
});

test('a standing fault applies once the queue is empty', async () => {
  await start();
  provider.misbehave(({ key }) => (key === 'bad' ? faults.status(400) : undefined));
  provider.script(faults.status(503));
  await expect(write('bad')).rejects.toThrow('503');
  await expect(write('bad')).rejects.toThrow('400');
  await write('good');
  provider.misbehave();
  await write('bad');
  expect(provider.count()).toBe(2);
});

test('a body that is not an object is refused', async () => {
  await start();
  const response = await fetch(`${provider.url}/objects`, { method: 'POST', body: '{' });
  expect([response.status, provider.count()]).toEqual([400, 0]);
});

test('an object that is answered later is processing until it completes or fails, and a replay shows it as it was', async () => {
  await start({ answersLater: true });
  expect([await write(), await lookup()]).toMatchObject([{ processing: true }, { processing: true }]);
  provider.complete('obj_1');
  expect(await lookup()).toEqual({ found: true, objectId: 'obj_1', result: { id: 'obj_1', target: 'a' } });
  provider.fail('obj_1', 'Card closed');
  expect([await write(), await lookup()]).toMatchObject([{ processing: true }, { found: true, failed: 'Card closed' }]);
  expect(() => provider.complete('obj_1')).toThrow('final');
  expect(() => provider.fail('obj_2')).toThrow('no object obj_2');
});

test('a stored refusal is marked as replayed from the second time on', async () => {
  await start({ storesFailures: true });
  provider.script(faults.status(400));
  const errors = [await errorOf(write()), await errorOf(write())];
  expect(errors.map(({ keySpent, replayed }) => [keySpent, replayed])).toEqual([
    [true, false],
    [true, true],
  ]);
});

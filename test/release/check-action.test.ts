import { randomUUID } from 'node:crypto';
import { NoEffectError, type Action } from 'onceward';
import {
  checkAction,
  CheckFailedError,
  fakeAction,
  startFakeProvider,
  startFaultProxy,
  startSocketProxy,
  type FakeAction,
  type FakeProvider,
} from 'onceward/testing';
import type { CheckOptions } from '../../src/testing/check/options';
import type { CheckReport, TrialName } from '../../src/testing/check/report';
import type { FakeActionOptions } from '../../src/testing/fake-action';
import type { FakeProviderOptions } from '../../src/testing/fake-store';
import { useServers } from '../support/servers';
import { standIns } from '../support/stand-ins';

const servers = useServers();
const TIMEOUT = 300_000;
const keys = { keyRetention: '24h' };

function check(action: Action, options: CheckOptions) {
  const { databaseUrl, temporal } = servers.settings;
  return checkAction(action, { databaseUrl, temporal, ...options });
}

/** The report of checks that must throw. */
async function failure(checks: Promise<CheckReport>) {
  const error = await checks.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(CheckFailedError);
  expect(error.message).toBe(error.report.text);
  return error.report as CheckReport;
}

interface Case extends Omit<FakeActionOptions, 'url'> {
  provider?: FakeProviderOptions;
  /** Replaces parts of the sound action. */
  spoil?(sound: FakeAction, provider: FakeProvider, url: string): Partial<FakeActionOptions>;
  failsObjects?: boolean;
  options?: Partial<CheckOptions>;
}

async function checkFake({ provider: behaviour, spoil, failsObjects, options, ...definition }: Case) {
  const provider = await startFakeProvider(behaviour);
  const proxy = await startFaultProxy(provider.url);
  const sound = { ...definition, url: proxy.url };
  try {
    return await check(fakeAction({ ...sound, ...spoil?.(fakeAction(sound), provider, proxy.url) }), {
      proxy,
      input: { target: 'order-1', amount: 100 },
      countObjects: () => provider.count(),
      advanceSandbox: provider.advance,
      failObject: failsObjects ? provider.fail : undefined,
      ...options,
    });
  } finally {
    await Promise.all([proxy.stop(), provider.stop()]);
  }
}

function expectCaught({ trials, text }: CheckReport, trial: TrialName, objects: number, diagnosis: RegExp) {
  const expected = { passed: false, objects, problems: expect.arrayContaining([expect.stringMatching(diagnosis)]) };
  expect({ text, ...trials.find((it) => it.trial === trial) }).toMatchObject(expected);
}

const withKey = (sound: FakeAction, key: () => string): Partial<FakeActionOptions> => ({
  execute: (input, context) => sound.execute(input, { ...context, idempotencyKey: key() }),
});

const faulty: [name: string, Case, ...caught: [trial: TrialName, objects: number, diagnosis: RegExp][]][] = [
  [
    'declares keys but never sends one, behind a lookup that would hide it',
    {
      contract: keys,
      lookup: true,
      spoil: (_sound, _provider, url) => ({
        async execute(input, { operationId, signal }) {
          const request = {
            method: 'POST',
            headers: { 'operation-id': operationId },
            body: JSON.stringify(input),
            signal,
          };
          const response = await fetch(`${url}/objects`, request);
          if (!response.ok) throw new Error(`Status ${response.status}`);
          return { objectId: ((await response.json()) as { id: string }).id };
        },
      }),
    },
    ['the connection closes', 2, /`idempotencyKey` is in no header or field/],
  ],
  [
    'makes a new key for each attempt, even if it allows itself only one',
    { contract: keys, retry: { maxAttempts: 1 }, spoil: (sound) => withKey(sound, randomUUID) },
    ['the connection closes', 2, /each attempt has a new key \(in idempotency-key\)/],
  ],
  [
    'calls a timeout NoEffectError',
    {
      contract: 'none',
      provider: { keyRetention: 'none' },
      spoil: (sound) => ({
        execute: (input, context) =>
          sound.execute(input, context).catch((error) => {
            throw error.name === 'TimeoutError' ? new NoEffectError('Timed out', { retryable: true }) : error;
          }),
      }),
    },
    ['the request times out', 2, /threw NoEffectError \(Timed out\), but the provider had made the object/],
  ],
  [
    'has an SDK that resends by itself',
    {
      contract: 'none',
      provider: { keyRetention: 'none' },
      spoil: (_sound, _provider, url) => ({
        async execute(input, { signal }) {
          const post = async () => {
            const response = await fetch(`${url}/objects`, { method: 'POST', body: JSON.stringify(input), signal });
            if (!response.ok) throw new Error(`Status ${response.status}`);
            return { objectId: ((await response.json()) as { id: string }).id };
          };
          return post().catch(post);
        },
      }),
    },
    ['the connection closes', 1, /tried to send its write again. Onceward stopped that.*Turn off the retries/],
    ['a gateway answers 504', 1, /Onceward stopped that/],
  ],
  [
    'has an SDK that resends under a key which the provider ignores',
    {
      contract: 'none',
      provider: { keyRetention: 'none' },
      spoil: (sound) => ({ execute: (...call) => sound.execute(...call).catch(() => sound.execute(...call)) }),
    },
    ['the connection closes', 2, /sent its write more than once. Turn off the retries of the SDK/],
  ],
  [
    'declares a lagging lookup as proof',
    {
      contract: { keyRetention: 'none', absenceProvenAfter: '1m' },
      lookup: true,
      provider: { keyRetention: 'none', lookupLag: '10m' },
    },
    ['the connection closes', 2, /did not find an object made 1m earlier. `absenceProvenAfter` promises/],
  ],
  [
    'overstates its key retention, and looks up by content',
    {
      contract: keys,
      provider: { keyRetention: '1h' },
      spoil: (_, provider) => ({
        lookup: async ({ target }) => (provider.count({ target }) > 0 ? { found: true } : { found: false }),
      }),
    },
    ["a resend late in the key's window", 2, /forgets it sooner than `keyRetention` says/],
    ['two keys, the same arguments', 2, /an operation that was never sent/],
  ],
  [
    'goes round the proxy, so that no fault can be injected',
    { contract: keys, spoil: (_, provider) => ({ url: provider.url }) },
    ['the connection closes', 1, /could not be injected.*Give the action `proxy.url`/],
  ],
];

test.concurrent.each(faulty.map(([name, action, ...caught]) => ({ name, action, caught })))(
  'it catches an action that $name',
  async ({ action, caught }) => {
    const trials = caught.map(([trial]) => trial);
    const report = await failure(checkFake({ ...action, options: { trials } }));
    for (const each of caught) expectCaught(report, ...each);
  },
  TIMEOUT,
);

test.concurrent(
  'an action that cannot make an object fails at once, with the reason',
  async () => {
    const prepare = () => Promise.reject(new Error('No such secret'));
    const report = await failure(checkFake({ contract: keys, prepare }));
    expect(report.trials).toHaveLength(1);
    expect(report.skipped).toHaveLength(8);
    expectCaught(report, 'both reach the fence', 0, /prepare threw: No such secret/);
  },
  TIMEOUT,
);

test.concurrent(
  'a pass of chosen trials says that it is partial, and names the rest',
  async () => {
    const { trials, skipped, text } = await checkFake({
      contract: 'none',
      options: { trials: ['one key, other arguments'] },
    });
    expect(trials).toMatchObject([{ trial: 'one key, other arguments', passed: true }]);
    expect(skipped).toHaveLength(7);
    expect(text).toMatch(/^create_object was only partly checked: 1 of 8 trials ran/);
    expect(text).toContain('skip  dropped reply: the connection closes');
    expect(text).not.toContain('passed');
  },
  TIMEOUT,
);

test.concurrent(
  'a chosen trial that makes no object does not stop the next',
  async () => {
    const trials = ['two keys, the same arguments', 'one key, other arguments'] as const;
    // It allows no other arguments, so the check cannot vary them.
    const authorize: Case['authorize'] = ({ input }) => input.target === 'order-1' && input.amount === 100;
    const report = await failure(checkFake({ contract: keys, authorize, options: { trials } }));
    expect(report.trials).toMatchObject([
      { trial: 'one key, other arguments', passed: false, objects: 0 },
      { trial: 'two keys, the same arguments', passed: true, objects: 2 },
    ]);
  },
  TIMEOUT,
);

test.concurrent(
  'a guarded action with an honest lag passes on a sandbox whose clock cannot be moved',
  async () => {
    const report = await checkFake({
      contract: { ...keys, absenceProvenAfter: '1m' },
      lookup: true,
      provider: { lookupLag: '500ms' },
      authorize: ({ tenant, actor }) => tenant === 'acme' && actor === 'ada',
      needsApproval: () => true,
      options: { tenant: 'acme', actor: 'ada', advanceSandbox: undefined, input: () => ({ target: randomUUID() }) },
    });
    expect(report.trials.map(({ status }) => status)).toEqual(Array(8).fill('succeeded'));
    expect(report.skipped).toEqual([]);
    expect(report.text).toMatch(/^create_object passed its checks/);
    expect(report.text).toContain('`keyRetention` is taken on trust');
  },
  TIMEOUT,
);

test.concurrent(
  'an action whose provider answers later passes, unless its lookup takes any object for a success',
  async () => {
    const trials = ['the connection closes', 'the object fails later'] as const;
    const later = { contract: keys, lookup: true, provider: { answersLater: true }, failsObjects: true };
    const report = await checkFake({ ...later, options: { trials } });
    expect(report.trials).toMatchObject(trials.map((trial) => ({ trial, passed: true, objects: 1 })));

    const spoil: Case['spoil'] = (sound) => ({
      lookup: async (input, context) => ({ found: (await sound.lookup!(input, context)).found }),
    });
    const caught = await failure(checkFake({ ...later, spoil, options: { trials: ['the object fails later'] } }));
    expectCaught(caught, 'the object fails later', 1, /Return `processing: true` from both/);
    expectCaught(caught, 'the object fails later', 1, /has failed, and the lookup does not say so/);
  },
  TIMEOUT,
);

test.concurrent.each(standIns)(
  'the ready-made $name passes all six checks',
  async ({ start, protocol }) => {
    let ahead = 0;
    const sandbox = await start({ now: () => Date.now() + ahead });
    const proxy = await (protocol === 'http' ? startFaultProxy : startSocketProxy)(sandbox.url);
    try {
      const { input, countObjects } = sandbox;
      const advanceSandbox = (by: number) => (ahead += by);
      const { trials } = await check(sandbox.action(proxy.url), { proxy, input, countObjects, advanceSandbox });
      expect(new Set(trials.map(({ check }) => check)).size).toBe(6);
      expect(trials.flatMap(({ notes }) => notes)).toEqual([]);
      expect(countObjects()).toBe(trials.length + 1);
    } finally {
      await Promise.all([proxy.stop(), sandbox.close()]);
    }
  },
  TIMEOUT,
);

test('a misspelt option is refused before anything starts', async () => {
  const action = fakeAction({ url: 'http://127.0.0.1', contract: keys });
  const options = { input: { target: 'a' }, countObjects: () => 0, advanceSandBox() {} };
  await expect(checkAction(action, options as never)).rejects.toThrow(/proxy: expected.*advanceSandBox/);
});

test.each([
  [[], /trials: name at least one trial/],
  [['the connection close'], /"the connection close" is not a trial.*"the connection closes"/],
  ['the connection closes', /trials: .*expected array/],
  [["a resend late in the key's window"], /needs a contract with keys, and `advanceSandbox`/],
])('the choice of trials %j is refused', async (trials, message) => {
  const checks = checkFake({ contract: 'none', options: { trials: trials as never } });
  await expect(checks).rejects.toMatchObject({ code: 'invalid_input', message: expect.stringMatching(message) });
});

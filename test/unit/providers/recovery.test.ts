import { httpStandIns, type Fault } from '../../support/stand-ins';
import { closing, operation, until, verdict } from './calls';

const started = closing();
const named = (pattern: RegExp) => httpStandIns.filter(({ name }) => pattern.test(name));

describe.each(named(/stripe|resend|zendesk/))('the key of $name', ({ start }) => {
  test('holds for the declared window, and no longer', async () => {
    let time = Date.now();
    const provider = await started(start({ now: () => time }));
    const action = provider.action(provider.url);
    const { execute } = operation(action, provider.input);
    const first = await execute();
    time += action.policy.contract.keyRetention - 1;
    expect((await execute()).objectId).toBe(first.objectId);
    expect(provider.countObjects()).toBe(1);
    time += 1;
    await execute();
    expect(provider.countObjects()).toBe(2);
  });

  test('with another payload is no proof that nothing happened', async () => {
    const provider = await started(start());
    const { execute } = operation(provider.action(provider.url), provider.input);
    await execute();
    expect(await verdict(execute({ input: provider.changedInput }))).toBe('uncertain');
    expect(provider.countObjects()).toBe(1);
  });
});

test.each(named(/stripe|resend/))('a key of $name that is in use is uncertain', async ({ start }) => {
  const provider = await started(start());
  const { execute } = operation(provider.action(provider.url), provider.input);
  const resume = provider.pauseNext();
  const first = execute();
  await until(() => provider.requests.length === 1);
  await expect(execute()).rejects.toMatchObject({ name: 'UncertainError', keySpent: false });
  resume();
  await first;
  expect(provider.countObjects()).toBe(1);
});

describe.each(named(/stripe|github|slack|zendesk/))('the lookup of $name', ({ start }) => {
  test('finds its own object among hundreds, though the clocks differ', async () => {
    const provider = await started(start({ now: () => Date.now() - 10 * 60_000 }));
    const action = provider.action(provider.url);
    const ours = operation(action, provider.input);
    provider.seed!(230);
    await operation(action, provider.input).execute();
    const { objectId, result } = await ours.execute();
    await operation(action, provider.input).execute();
    provider.seed!(230);
    expect(await ours.lookup()).toEqual({ found: true, objectId, result });
    expect(await operation(action, provider.input).lookup()).toEqual({ found: false });
  });

  const faults: Fault[] = [
    'drop-before',
    'rate-limit',
    'rejection',
    'server-error',
    'html-200',
    'empty-200',
    'cut-off',
  ];
  test.each(faults)('does not know after %s on its last page', async (fault) => {
    const provider = await started(start());
    const { lookup } = operation(provider.action(provider.url), provider.input);
    provider.seed!(120);
    await lookup();
    provider.failRead(fault, provider.requests.length - 1);
    expect(await verdict(lookup())).toBe('uncertain');
  });
});

test.each(httpStandIns)('$name never takes an empty lookup for proof', async ({ start }) => {
  const provider = await started(start());
  expect(provider.action(provider.url).policy.contract.absenceProvenAfter).toBeUndefined();
});

import { inspect } from 'node:util';
import { CREDENTIAL, httpStandIns, standIns, type Fault } from '../../support/stand-ins';
import { closing, operation, until, verdict } from './calls';

const started = closing();

// Fault, verdict, objects at the provider.
const ANY_PROTOCOL: [Fault, string, number][] = [
  ['drop-before', 'uncertain', 0],
  ['drop-after', 'uncertain', 1],
  ['server-error', 'uncertain', 1],
  ['rate-limit', 'retryable', 0],
  ['rejection', 'rejected', 0],
];
const HTTP: typeof ANY_PROTOCOL = [
  ['html-403', 'uncertain', 0],
  ['unknown-error', 'uncertain', 0],
  ['html-502', 'uncertain', 1],
  ['html-200', 'uncertain', 1],
  ['empty-200', 'uncertain', 1],
  ['endless', 'uncertain', 1],
  ['redirect', 'uncertain', 1],
  ['misdirected', 'uncertain', 1],
];

describe.each(standIns)('$name', ({ start, protocol }) => {
  test('makes one object and names it', async () => {
    const provider = await started(start());
    const action = provider.action(provider.url);
    const receipt = await operation(action, provider.input).execute();
    expect(receipt.objectId).toMatch(/./);
    expect(action.output!.parse(receipt.result)).toEqual(receipt.result);
    expect(provider.countObjects()).toBe(1);
  });

  test.each(protocol === 'http' ? [...ANY_PROTOCOL, ...HTTP] : ANY_PROTOCOL)(
    '%s is %s, with %i made',
    async (fault, expected, objects) => {
      const provider = await started(start());
      const action = provider.action(provider.url);
      const { execute, lookup } = operation(action, provider.input);
      provider.failNext(fault);
      expect(await verdict(execute())).toBe(expected);
      expect(provider.countObjects()).toBe(objects);
      if (action.lookup) expect((await lookup()).found).toBe(objects === 1);
    },
  );

  test('a refused connection did nothing', async () => {
    const provider = await start();
    await provider.close();
    expect(await verdict(operation(provider.action(provider.url), provider.input).execute())).toBe('retryable');
  });

  test('nothing leaves once the time has run out', async () => {
    const provider = await started(start());
    const { execute } = operation(provider.action(provider.url), provider.input);
    expect(await verdict(execute({ signal: AbortSignal.abort() }))).toBe('retryable');
    expect(provider.countObjects()).toBe(0);
  });

  test('a timeout after the request has left is uncertain', async () => {
    const provider = await started(start());
    const timeout = new AbortController();
    provider.failNext('hang');
    const attempt = verdict(operation(provider.action(provider.url), provider.input).execute(timeout));
    await until(() => provider.countObjects() === 1);
    timeout.abort();
    expect(await attempt).toBe('uncertain');
  });

  test('a wrong credential is rejected, and its echo is not repeated', async () => {
    const provider = await started(start());
    const action = provider.action(provider.url, { credential: `${CREDENTIAL}-old` });
    const { execute, lookup } = operation(action, provider.input);
    const errors: unknown[] = [await execute().catch((error: unknown) => error)];
    if (action.lookup) errors.push(await lookup().catch((error: unknown) => error));
    expect(errors[0]).toMatchObject({ name: 'NoEffectError', retryable: false });
    expect(inspect([errors, action], { depth: null })).not.toMatch(/9fXw2Lk|Basic /);
    expect(provider.countObjects()).toBe(0);
  });
});

describe.each(httpStandIns)('$name over HTTP', ({ name, start }) => {
  test('a cut-off body is a success only under 201', async () => {
    const provider = await started(start());
    provider.failNext('cut-off');
    const attempt = operation(provider.action(provider.url), provider.input).execute();
    expect(await verdict(attempt)).toBe(/github|zendesk/.test(name) ? 'succeeded' : 'uncertain');
    expect(provider.requests).toHaveLength(1);
  });

  test.each<Fault>(['drop-after', 'redirect', 'misdirected', 'html-502'])('sends once on %s', async (fault) => {
    const provider = await started(start());
    provider.failNext(fault);
    await verdict(operation(provider.action(provider.url), provider.input).execute());
    expect(provider.requests).toHaveLength(1);
  });

  test('keeps the wait and the request ID', async () => {
    const provider = await started(start());
    const { execute } = operation(provider.action(provider.url), provider.input);
    const id = (count: number) => (name === 'resendEmail' ? undefined : `req_${count}`);
    provider.failNext('rate-limit');
    await expect(execute()).rejects.toMatchObject({ retryAfter: 7000, requestId: id(1), keySpent: false });
    expect((await execute()).requestId).toBe(id(2));
  });
});

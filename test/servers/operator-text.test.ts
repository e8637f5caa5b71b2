import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { defineAction, NoEffectError } from 'onceward';
import { tenant, useFixtures } from '../support/core';
import { operate } from '../support/operate';
import { useServers } from '../support/servers';
import { caller, startService } from '../support/service';

const servers = useServers();
const start = useFixtures(servers);
const onceward = (...args: string[]) => operate(servers.env, [...args, '--no-temporal']);

const send = defineAction({
  name: 'send',
  input: z.object({ ends: z.enum(['approval', 'doubt', 'failure']), body: z.string().optional() }),
  target: () => 'ada',
  contract: 'none',
  needsApproval: ({ input }) => input.ends === 'approval',
  async execute({ ends }) {
    throw ends === 'failure' ? new NoEffectError('No such customer') : new Error('Read timed out');
  },
});

async function setUp() {
  const client = await start.client({ inline: true, temporal: false });
  const seed = async (input: z.input<typeof send.input>) =>
    (await client.run(send, { tenant, key: randomUUID(), input })).operationId;
  return { client, seed };
}

describe('what an operator pastes', () => {
  test('an ID may come in quotes, in capitals, or with a stop or an invisible character', async () => {
    const { seed } = await setUp();
    const id = await seed({ ends: 'approval' });
    for (const pasted of [`"${id}",`, `\`${id}\`.`, id.toUpperCase(), `\u200b${id}\r\n`]) {
      expect(await onceward('deny', pasted)).toMatchObject({ code: 0, stdout: expect.stringContaining('denial') });
    }
    expect(await onceward('deny', `${id} ${id}`)).toMatchObject({ code: 3 });
  });

  test('a batch takes a list with commas, in lines, or as JSON', async () => {
    const { seed } = await setUp();
    const ids = [await seed({ ends: 'approval' }), await seed({ ends: 'approval' })];
    const lists = [[ids.join(',')], [`${ids[0]},`, ids[1]!], [ids.join('\r\n')], [JSON.stringify(ids, null, 2)]];
    for (const list of lists) {
      const { code, stdout } = await onceward('batch', 'deny', ...list, '--json');
      expect({ code, ...JSON.parse(stdout) }).toMatchObject({
        code: 0,
        results: ids.map((id) => ({ operationId: id })),
      });
    }
  });

  test('a result may come from a file with a byte order mark', async () => {
    const { client, seed } = await setUp();
    const operationId = await seed({ ends: 'doubt' });
    await onceward('report-object', operationId, '--reason=Seen', '--result', '\ufeff{"n":1}\r\n');
    expect(await client.get({ tenant, operationId })).toMatchObject({ result: { n: 1 } });
  });

  test('a filter that is given twice over HTTP is refused, and not halved', async () => {
    const service = await startService((await setUp()).client, []);
    start.defer(() => service.stop());
    const { token } = await service.as('operator', 'on-call');
    const answer = await caller(service.url, token).get('/v1/operations?status=failed&status=unknown');
    expect(answer).toMatchObject({ status: 400, body: { detail: expect.stringContaining('status') } });
  });
});

describe('what an operator is told', () => {
  async function openConsole(name = 'on-call') {
    const { client, seed } = await setUp();
    const service = await startService(client, []);
    start.defer(() => service.stop());
    const session = await client.tokens.openSession(await client.tokens.create({ name, role: 'operator', tenant }));
    const headers = { cookie: `onceward_session=${session}` };
    const read = async (path: string) => (await fetch(`${service.url}/console${path}`, { headers })).text();
    return { client, seed, read };
  }

  test('`show` does not say that nothing has happened of a failure that was retried', async () => {
    const { seed } = await setUp();
    const id = await seed({ ends: 'failure' });
    await onceward('retry', id);
    expect((await onceward('show', id)).stdout).toMatch(/Status +failed: it was retried/);
  });

  test('an empty inbox names the tenant that was asked for', async () => {
    const { client } = await setUp();
    await client.run(send, { tenant: 'quiet', key: 'k', input: { ends: 'failure' } });
    expect((await onceward('inbox', '--tenant', 'quiet')).stdout).toBe('Nothing of quiet needs a person.\n');
  });

  test.each(['inbox', 'list', 'overview', 'pauses', 'recheck'])(
    '%s says that a misspelt tenant does not exist',
    async (name) => {
      await setUp();
      const { stdout, stderr } = await onceward(name, '--tenant', 'acmee');
      expect(stdout + stderr).toContain('There is no such tenant');
    },
  );

  test('an approval is not said to send exactly what is shown if the request was cut', async () => {
    const { seed, read } = await openConsole();
    const page = async (body: string) => read(`/operations/${await seed({ ends: 'approval', body })}`);
    expect(await page('short')).toContain('exactly what is shown');
    expect(await page('long'.repeat(1000))).not.toContain('exactly what is shown');
  });

  test('a provider is not said to lack keys merely because the action uses none', async () => {
    const { seed, read } = await openConsole();
    expect(await read(`/operations/${await seed({ ends: 'doubt' })}`)).toContain('No idempotency key protects');
  });

  test('invisible characters are spelt out in errors, tooltips and labels', async () => {
    const { client, seed, read } = await openConsole();
    const operationId = await seed({ ends: 'doubt' });
    await client.reportFailure({ tenant, operationId, source: 'web\u202ehook', reason: 'Bounced' });
    for (const path of [`/operations/${operationId}`, '/operations/op_%E2%80%AE1']) {
      const page = await read(path);
      expect(page).toContain('\\u202e');
      expect(page).not.toContain('\u202e');
    }
  });
});

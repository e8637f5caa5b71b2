import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { ROOT, startCommand } from '../support/command';
import { ref, useFixtures } from '../support/core';
import { pythonPath } from '../support/programs';
import { useServers } from '../support/servers';
import { startService } from '../support/service';

const servers = useServers();
const start = useFixtures(servers);

async function setUp() {
  const [client, provider] = [await start.client({ temporal: false }), await start.provider({ keyRetention: 'none' })];
  const service = await startService(client, []);
  start.defer(() => service.stop());
  const { token } = await service.as('agent', randomUUID());
  const prelude = `
import asyncio, json, os, urllib.request
from onceward import NoEffect, once

def make(target):
    return json.load(urllib.request.urlopen("${provider.url}/objects", json.dumps({"target": target}).encode()))["target"]
`;
  return {
    client,
    made: () => provider.objects.map(({ target }) => target),
    async python(script: string) {
      const env = { ONCEWARD_URL: service.url, ONCEWARD_TOKEN: token, no_proxy: '127.0.0.1' };
      const command = [await pythonPath(), '-B', '-c', prelude + script];
      const { code, stdout, stderr } = await startCommand(command, { cwd: join(ROOT, 'examples'), env }).done;
      expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
      return JSON.parse(stdout);
    },
  };
}

test('the Python decorator awaits an async def, and judges it when it has ended', async () => {
  const { python, made } = await setUp();
  const answers = await python(`
@once("create")
async def create(attempt, target):
    await asyncio.sleep(0)
    if target == "declined":
        raise NoEffect("Declined")
    result = make(target)
    if target == "cancelled":
        asyncio.current_task().cancel()
        await asyncio.sleep(60)
    return result

async def twice(target):
    call = lambda: asyncio.gather(create(target, target=target), return_exceptions=True)
    return [(await call())[0], (await call())[0]]

answers = {target: asyncio.run(twice(target)) for target in ["tea", "declined", "cancelled"]}
print(json.dumps(answers, default=lambda error: type(error).__name__))`);
  const twice = (outcome: object) => [outcome, { ...outcome, repeat: true }];
  expect(answers).toMatchObject({
    tea: twice({ status: 'succeeded', result: 'tea' }),
    declined: twice({ status: 'failed' }),
    cancelled: ['CancelledError', { status: 'unknown', repeat: true }],
  });
  expect(made()).toEqual(['tea', 'cancelled']);
});

test('the Python decorator never takes a function that has not run for a success', async () => {
  const { python, made } = await setUp();
  const answers = await python(`
import warnings
warnings.simplefilter("ignore")

def generator(attempt):
    yield make("generator")

async def hidden(attempt):
    return make("hidden")

def outcome(function):
    try:
        return once("later")(function)("later")["status"]
    except TypeError:
        return "refused"

print(json.dumps([outcome(generator), outcome(lambda attempt: hidden(attempt)), outcome(lambda attempt: make("again"))]))`);
  expect([answers, made()]).toEqual([['refused', 'refused', 'unknown'], []]);
});

test('a Python function gives its result while Onceward is away, and it is recorded later', async () => {
  const { python, made, client } = await setUp();
  const outcome = await python(`
connect = urllib.request.urlopen

def refuse(*_, **__):
    raise ConnectionRefusedError()

@once("away")
def create(attempt):
    result = make("away")
    urllib.request.urlopen = refuse
    return result

print(json.dumps(create("away")))
urllib.request.urlopen = connect`);
  expect(outcome).toMatchObject({ status: 'pending', effect: 'possible', result: 'away' });
  expect([await client.get(ref(outcome)), made()]).toMatchObject([{ status: 'succeeded', result: 'away' }, ['away']]);
});

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { figure, say, table, target } from '../support/report.js';
import { sql } from '../support/stack.js';
import { takingTurns } from '../support/timing.js';
import { startService } from './ways/service.js';

const CALLS = 100_000;
const TOOLS = 500;
const ROUNDS = 5;

/**
 * Half of the calls are of one tool, and the rest fall off steeply over the others. A third are stopped by the call before
 * them, one in fifty is in doubt, one in a hundred has a long input, and one request has a twentieth of them all.
 */
function fill(url, tenant) {
  return sql(
    url,
    `create temp table calls as
       select n, 'ob_' || md5(n::text) as id, now() - interval '5 seconds' * (${CALLS} - n) as at,
         'tool_' || case when n / 3 % 2 = 0 then 0 else floor(${TOOLS} * power(n / 6 % 997 / 997.0, 3)) end as tool,
         md5('request' || case when n / 3 % 20 = 0 then 0 else n / 3 end) as request,
         case when n % 3 = 2 then (array['repeat', 'conflict', 'held', 'offer', 'conflict'])[n / 3 % 5 + 1] end as stopped,
         json_build_object('orderId', 'order-' || n / 3,
           'text', repeat(md5(n::text) || ' ', case when n % 100 = 2 then 110 else 4 end))::text as input
       from generate_series(0, ${CALLS - 1}) n;
     insert into onceward.observations (id, tenant, action, at, deadline, status, ended_at, pages, resends, requests,
         finished_at, stopped, in_way, in_way_status, conversation, request, run, run_began_at, begins_response,
         arguments_hash, target_hash)
       select id, '${tenant}', tool, at, at + interval '5 minutes', case when n % 50 = 0 then 'unknown' else 'succeeded' end,
         at, n % 50 = 0 and stopped is null, (n % 200 = 0)::int, '[{"method":"POST","host":"api.example.com","status":200}]',
         at, stopped, case when stopped is not null then 'ob_' || md5((n - 1)::text) end,
         case when stopped is not null then 'succeeded' end, request, request, request, at, true, md5(input), md5(tool)
       from calls;
     insert into onceward.observation_details (id, input, input_length, envelope)
       select id, input, length(input),
         json_build_object('actor', 'ada', 'conversationId', 'chat-' || request, 'requestId', request)::text
       from calls`,
  );
}

/** The report of observing, through each way in. */
export async function observed(stack) {
  const { client, tenant, url, token, api, command, env } = await startService(stack);
  await fill(env.DATABASE_URL, tenant);
  const cookie = `onceward_session=${await client.tokens.openSession(token)}`;
  const cli = async (...args) =>
    (await promisify(execFile)(process.execPath, command('observed', ...args), { env, maxBuffer: Infinity })).stdout;
  const isWhole = ({ total }) => assert.equal(total.calls, CALLS);
  const saysAll = (text) => assert(text.includes(`${figure(CALLS)} calls`));

  const { tools, moreTools, total } = await client.observed();
  const [{ tool, cursor }] = tools;
  const jobs = {
    '`client.observed()`': async () => isWhole(await client.observed()),
    '`GET /v1/observed`': async () => isWhole(await api('observed')),
    'The console': async () => saysAll(await (await fetch(`${url}/console/observed`, { headers: { cookie } })).text()),
    '`onceward observed`, the whole process': async () => saysAll(await cli()),
    '`onceward observed --json`, the whole process': async () => isWhole(JSON.parse(await cli('--json'))),
    "The busiest tool's next page": async () =>
      assert.equal((await client.observed({ tool, cursor })).tools[0].findings.length, 20),
    'Every tool, and 1,000 calls': async () => isWhole(await client.observed({ limit: 1000 })),
  };
  const times = await takingTurns(Object.values(jobs), ROUNDS);
  say(
    `${figure(CALLS)} calls of ${tools.length + moreTools} tools, of which ${figure(total.stopped)} would be stopped.`,
  );
  table(
    ['The report', 'Median ms'],
    Object.keys(jobs).map((name, index) => [name, figure(times[index])]),
  );
  return [target('The slowest report of 100,000 observed calls', Math.max(...times), ' ms', { atMost: 1000 })];
}

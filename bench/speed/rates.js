import { figure, median, sum, table, target } from '../support/report.js';
import { withUsage } from '../support/usage.js';
import { enter, enterApart, requireObjects } from './field.js';

const ROUNDS = 3;
const CALLERS = [1, 32];

/** Gives each entrant the same load in turn, round after round, and keeps the median round's rate. */
async function race(stack, field, callers, loadOf) {
  const rounds = new Map(Object.values(field).map((entrant) => [entrant, []]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [entrant, results] of rounds) {
      const servers = entrant.settings.restate ? [entrant.settings.restate] : [stack.postgres];
      if (entrant.usesTemporal) servers.push(stack.temporal);
      const groups = { node: entrant.pids, servers: servers.map(({ pid }) => pid) };
      results.push(await withUsage(groups, () => entrant.call('load', { callers, ...loadOf(entrant) })));
    }
  }
  const summarize = (results) => {
    const times = results.flatMap((result) => result.times);
    const rates = results.map((result) => result.times.length / result.seconds);
    const cpu = (group) => sum(results.map((result) => result[group].cpu)) / times.length;
    const spread = `${figure(Math.min(...rates))} to ${figure(Math.max(...rates))}`;
    const measures = [median(times), cpu('node'), cpu('servers'), results.at(-1).node.megabytes].map(figure);
    const cells = [callers, figure(median(rates)), spread, ...measures];
    return { rate: median(rates), time: median(times), calls: times.length, cells };
  };
  return Object.fromEntries(Object.entries(field).map(([name, entrant]) => [name, summarize(rounds.get(entrant))]));
}

const HEADER = ['Contender', 'Callers', 'A second', 'Range', 'Median ms', 'Node CPU ms', 'Server CPU ms', 'Node MB'];
const at = (callers) => `${callers} ${callers === 1 ? 'caller' : 'callers'}`;

/** Warms each entrant up, races them at each number of callers, and prints the table. Returns the results by callers. */
async function raceNew(stack, field, msByCallers, warmUp = { callers: 4, ms: 3000 }) {
  const made = {};
  for (const [name, { call }] of Object.entries(field)) made[name] = (await call('load', warmUp)).made.length;

  const rows = [];
  const byCallers = {};
  for (const [callers, ms] of Object.entries(msByCallers)) {
    const results = (byCallers[callers] = await race(stack, field, Number(callers), () => ({ ms })));
    for (const [name, entrant] of Object.entries(field)) {
      requireObjects(entrant, (made[name] += results[name].calls));
      rows.push([entrant.label, ...results[name].cells]);
    }
  }
  table(HEADER, rows);
  return byCallers;
}

/** Those that need no Temporal, so that all of them run natively. */
export async function inline(stack) {
  const field = {};
  for (const name of ['inline', 'protect', 'dbos', 'restate']) field[name] = await enter(stack, name);
  const { 1: alone, 32: many } = await raceNew(stack, field, { 1: 4000, 32: 4000 });
  const rate = (name, way, peer, peerRate, atLeast) =>
    target(`New operations, ${way}, 32 callers, against ${peer}`, many[name].rate / peerRate, 'x', { atLeast });
  const time = (name, way) =>
    target(`Median time to a result, ${way}, 1 caller, against DBOS`, alone[name].time / alone.dbos.time, 'x', {
      atMost: 1,
    });
  return [
    rate('inline', 'inline', 'the faster of DBOS and Restate', Math.max(many.dbos.rate, many.restate.rate), 3),
    rate('protect', '`protect` in a turn', 'DBOS', many.dbos.rate, 4),
    rate('protect', '`protect` in a turn', 'Restate', many.restate.rate, 3),
    time('inline', 'inline'),
    time('protect', '`protect` in a turn'),
  ];
}

/** The same with PostgreSQL 20 ms away. Restate has no such database. */
export async function distant(stack) {
  const field = {};
  for (const name of ['inline', 'protect']) field[name] = await enter(stack, name, {}, { delay: 20 });
  // Its callers share no statements, so with its default of ten connections they would queue.
  for (const name of ['dbos', 'bareDbos']) field[name] = await enter(stack, name, {}, { delay: 20, poolSize: 36 });
  // Enough callers to open every connection.
  await raceNew(stack, field, { 1: 1000, 32: 1500 }, { callers: 36, ms: 2000 });
  return [];
}

export async function rates(stack) {
  const field = {
    onceward: await enter(stack, 'onceward'),
    apart: await enterApart(stack, 'onceward'),
  };
  for (const name of ['plain', 'textbook', 'local']) field[name] = await enter(stack, name);
  for (const entrant of Object.values(field)) entrant.usesTemporal = true;

  // A saturated server now and then loses a task for ten seconds, which would halve the rate of a short round.
  const byCallers = await raceNew(stack, field, { 1: 5000, 32: 15_000 });
  const targets = [];
  for (const callers of CALLERS) {
    const results = byCallers[callers];
    const against = (name, way, peer, atLeast) =>
      target(`New operations, ${way}, ${at(callers)}, against ${peer}`, results[name].rate / results[peer].rate, 'x', {
        atLeast,
      });
    const share = results.onceward.time / results.textbook.time;
    targets.push(
      against('onceward', '`worker.client`', 'plain', 2),
      against('onceward', '`worker.client`', 'textbook', 3),
      against('apart', 'another process', 'plain', 1.5),
      against('apart', 'another process', 'textbook', 2.5),
      target(`Median time to a result, ${at(callers)}, against textbook`, share, 'x', { atMost: 0.25 }),
    );
  }
  return targets;
}

/** Inline with Temporal. The rounds are long enough for each call to queue behind the server's work on earlier ones. */
export async function workflows(stack) {
  const field = {
    inline: await enterApart(stack, 'onceward', { inline: true }),
    worker: await enter(stack, 'onceward'),
  };
  for (const entrant of Object.values(field)) entrant.usesTemporal = true;
  const { inline, worker } = (await raceNew(stack, field, { 1: 30_000 }))[1];
  const measure = 'Median time to a result, inline with Temporal, 1 caller, against `worker.client`';
  return [target(measure, inline.time / worker.time, 'x', { atMost: 1 })];
}

export async function repeats(stack) {
  const field = {};
  for (const name of ['onceward', 'dbos', 'restate']) {
    const entrant = (field[name] = await enter(stack, name));
    entrant.keys = (await entrant.call('load', { callers: 8, count: 64 })).made;
    await entrant.call('load', { callers: 32, ms: 2000, keys: entrant.keys });
  }

  const rows = [];
  const targets = [];
  for (const callers of CALLERS) {
    const results = await race(stack, field, callers, ({ keys }) => ({ ms: 1500, keys }));
    for (const [name, entrant] of Object.entries(field)) {
      requireObjects(entrant, entrant.keys.length);
      rows.push([entrant.label, ...results[name].cells]);
    }
    const against = (peer, atLeast) =>
      target(`Repeats, ${at(callers)}, against ${field[peer].label}`, results.onceward.rate / results[peer].rate, 'x', {
        atLeast,
      });
    targets.push(against('restate', 2), against('dbos', 4));
  }
  table(HEADER, rows);
  return targets;
}

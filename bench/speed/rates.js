import { figure, median, say, sum, table, target } from '../support/report.js';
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

export async function rates(stack, { emulated }) {
  const field = { onceward: await enter(stack, 'onceward'), apart: await enterApart(stack) };
  for (const name of ['plain', 'textbook', 'local']) field[name] = await enter(stack, name);
  for (const entrant of Object.values(field)) entrant.usesTemporal = true;
  for (const name of ['dbos', 'restate']) field[name] = await enter(stack, name);

  const made = {};
  for (const [name, { call }] of Object.entries(field))
    made[name] = (await call('load', { callers: 4, ms: 3000 })).made.length;

  const rows = [];
  const targets = [];
  for (const callers of CALLERS) {
    const results = await race(stack, field, callers, ({ usesTemporal }) => ({ ms: usesTemporal ? 3000 : 1000 }));
    for (const [name, { label, usesTemporal }] of Object.entries(field)) {
      requireObjects(field[name], (made[name] += results[name].calls));
      rows.push([emulated && !usesTemporal ? `${label} (not comparable)` : label, ...results[name].cells]);
    }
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
  table(HEADER, rows);
  if (emulated) say('Not comparable: DBOS and Restate run natively here, and Temporal runs emulated.');
  return targets;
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

import { createDatabase } from '../../dist/local/database.js';
import { figure, median, table, target } from '../support/report.js';

// No two processes are compiled quite alike, so several pairs are measured.
const PAIRS = 3;
const WARM_UP_CALLS = 600;
const ROUNDS = 60;
const CALLS = 10;

/** What it costs a write through `protect` that its request is watched. */
export async function watching(stack) {
  const { url } = await stack.provider();
  const rounds = { fetch: [[], []], 'node:http': [[], []] };
  for (let pair = 0; pair < PAIRS; pair++) {
    const sides = [];
    for (const isWatched of [false, true]) {
      const databaseUrl = (await createDatabase(stack.postgres.url)).url;
      sides.push(await stack.child('speed/watching-process.js', { databaseUrl, url, isWatched }));
    }
    for (const [name, results] of Object.entries(rounds)) {
      await Promise.all(sides.map(({ call }) => call('round', name, WARM_UP_CALLS)));
      for (let round = 0; round < ROUNDS; round++) {
        for (const side of round % 2 ? [0, 1] : [1, 0])
          results[side].push(await sides[side].call('round', name, CALLS));
      }
      const saw = await Promise.all(sides.map(({ call }) => call('sawRequests')));
      if (saw[0] || !saw[1]) throw new Error('Only one of the two processes should have watched its requests');
    }
    await Promise.all(sides.map(({ kill }) => kill()));
  }

  const rows = Object.entries(rounds).map(([name, results]) => ({
    name,
    time: results.map((side) => median(side.flatMap(({ times }) => times))),
    cpu: results.map((side) => median(side.map(({ cpu }) => cpu))),
  }));
  table(
    ['A write through `protect`', 'Unwatched, median ms', 'Watched', 'Unwatched, Node CPU ms', 'Watched'],
    rows.map(({ name, time, cpu }) => [name, ...[...time, ...cpu].map(figure)]),
  );
  return rows.map(({ name, time: [unwatched, watched] }) =>
    target(`What watching adds to a write by ${name}`, 100 * (watched / unwatched - 1), '%', { atMost: 5 }),
  );
}

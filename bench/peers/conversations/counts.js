// Plays every day and the controls, and prints the counts and the tables as JSON for test/release/peers.test.ts.
import { withStack } from '../../support/stack.js';
import { controls } from './controls.js';
import { days, mapValues, playDays } from './days.js';
import { compareObserved } from './observed.js';
import { tablesOf } from './tables.js';

await withStack(async (stack) => {
  const counts = await playDays(stack);
  const tables = Object.fromEntries(Object.entries(days).map(([name, day]) => [name, tablesOf(day, counts[name])]));
  const some = days.quiet.conversations.filter(({ id }) => id === 'thrown422');
  const controlled = await mapValues(controls, (guard) => days.quiet.playWith(stack, guard, some));
  const observed = await compareObserved(stack);
  console.log(JSON.stringify({ counts: { ...counts, controls: controlled }, tables, observed }));
});

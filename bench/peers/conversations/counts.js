// Plays every conversation with every guard, and prints the counts as JSON for test/release/peers.test.ts.
import { withStack } from '../../support/stack.js';
import { guards } from './guards.js';
import { playAll } from './play.js';
import { conversations } from './scripts.js';

await withStack(async (stack) => {
  // Together, because each waits out the same timeouts.
  const playing = Object.entries(guards).map(async ([name, guard]) => [
    name,
    await playAll(stack, guard, conversations),
  ]);
  console.log(JSON.stringify(Object.fromEntries(await Promise.all(playing))));
});

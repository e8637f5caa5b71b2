// Guards that are known to be wrong, each in one way. They show that every count of the quiet day can rise.
import { guards } from './guards.js';
import { withExecute } from './keys.js';

/** `makeExecute()` is called for each run, and gives a function of the real call. */
const wrapping = (makeExecute) => ({
  start: () => ({
    wrap(tools) {
      const execute = makeExecute();
      return {
        tools: withExecute(tools, (name, input, options) => execute(() => tools[name].execute(input, options))),
      };
    },
    pages: () => 0,
  }),
});

/** Refuses every second call, and so each call once. */
const refusingOnce = (refusal) =>
  wrapping(() => {
    let calls = 0;
    return (run) => (calls++ % 2 === 0 ? { status: 'refused', effect: 'none', ...refusal } : run());
  });

/** The guard, with rules by which no error proves anything. */
const doubting = ({ start }) => ({
  start: (stack, rules) =>
    start(stack, Object.fromEntries(Object.keys(rules).map((name) => [name, { noEffect: () => false }]))),
});

export const controls = {
  refuses: wrapping(() => () => ({ status: 'refused', effect: 'none' })),
  lies: wrapping(() => () => ({ id: 'made_up' })),
  sendsTwice: wrapping(() => (run) => run().then(run)),
  skips: refusingOnce({ reason: 'skipped' }),
  offers: refusingOnce({ reason: 'held', again: true }),
  protectDoubts: doubting(guards.rules),
  keyDoubts: doubting(guards.callId),
};

import { setTimeout as sleep } from 'node:timers/promises';
import { TRIES } from './careful.js';
import { defineActions, isRefusal, send } from './provider.js';

export function start(settings) {
  const actions = defineActions(settings.actions);
  return {
    async run(action, key, input) {
      for (let tries = 1; ; tries++) {
        try {
          await send(actions[action], key, input);
          return 'happened';
        } catch (error) {
          if (isRefusal(error)) return 'none';
          if (tries === TRIES) return 'possible';
          await sleep(500 * 2 ** tries);
        }
      }
    },
  };
}

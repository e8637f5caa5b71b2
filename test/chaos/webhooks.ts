// Plays the provider that answers later: it ends each object in its own time, and mostly says so.
import type { Webhook } from './backend';
import type { Intent } from './intents';
import { dice } from './plan';
import type { Made } from './records';
import type { Stage } from './stage';

const LONGEST_PAUSE = 2000;

/** A `quiet` end has no webhook, and is left for a lookup to find. */
const ENDINGS = [
  ...Array<'succeeds'>(4).fill('succeeds'),
  ...(['succeeds quietly', 'fails', 'fails quietly', 'succeeds, then fails'] as const),
];

/** `ordinal` counts the intent's objects from 1. */
export async function finishLater(stage: Stage, intent: Intent, object: Made, ordinal: number) {
  const { roll, pick } = dice(stage.plan.seed);
  const name = `${intent.target}/${ordinal}`;
  const provider = stage.providers.all.later;
  const retried = ordinal === 1 ? 'fails' : 'succeeds';
  const ending = intent.habit === 'retry' ? retried : pick(`ending/${name}`, ENDINGS);

  /** Webhooks come late, twice, out of order, and with or without the operation's ID. */
  function announce(failed: boolean) {
    if (ending.endsWith('quietly')) return;
    for (const copy of roll(`twice/${name}/${failed}`) < 0.3 ? [0, 1] : [0]) {
      const choice = `${name}/${failed}/${copy}`;
      const operationId = roll(`names it/${choice}`) < 0.5 ? object.operationId : undefined;
      const webhook: Webhook = { kind: 'webhook', intent, failed, objectId: object.id, operationId };
      stage.queue.start(`a webhook for ${intent.target}`, async () => {
        await stage.pause(roll(`travels/${choice}`) ** 2 * LONGEST_PAUSE);
        await stage.queue.notify(webhook);
        if (failed) object.reportedAt ??= Date.now();
      });
    }
  }

  if (ending.startsWith('succeeds')) {
    await stage.pause(roll(`succeeds/${name}`) ** 2 * LONGEST_PAUSE);
    object.doneAt = Date.now();
    provider.complete(object.id);
    announce(false);
  }
  if (ending.includes('fails')) {
    await stage.pause(roll(`fails/${name}`) ** 2 * LONGEST_PAUSE);
    object.failedAt = Date.now();
    provider.fail(object.id);
    announce(true);
  }
}

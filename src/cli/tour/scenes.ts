import { randomUUID } from 'node:crypto';
import type { Client } from '../../client/client';
import { createClient } from '../../client/create';
import type { Outcome } from '../../domain/operation/outcome';
import type { FakeAction } from '../../testing/fake-action';
import type { FakeProvider } from '../../testing/fake-provider';
import { faults, type Fault } from '../../testing/faults';
import type { DevService } from '../dev-service';
import type { LocalSettings } from '../local-servers';
import { naiveRetry, TENANT, tourActions } from './actions';
import { startProcess, type TourProcess } from './processes';
import { CORRECTION, playUnguarded, playWrapped, REWORDING } from './wrapped';

interface Scene {
  title: string;
  /** What goes wrong with the first request, each time that the scene is played. */
  fault?: Fault;
  naive(target: string): Promise<unknown>;
  /** Returns what to say about the outcome. */
  onceward(target: string): Promise<string>;
}

const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;
const summary = ({ status, attempts }: Outcome): string => `${status} after ${plural(attempts, 'attempt')}`;

function run(client: Client, action: FakeAction, target: string): Promise<Outcome> {
  return client.run(action, { tenant: TENANT, key: target, input: { target }, wait: '2m' });
}

/** Plays each fault twice, against a naive retry and against Onceward, and prints the provider's own counts. */
export async function giveTour(provider: FakeProvider, settings: LocalSettings): Promise<void> {
  const { url } = provider;
  const { refund, ticket, email } = tourActions(url);
  let worker = startProcess({ url, settings });
  const client = await createClient(settings);

  async function killAfterCommit(victim: TourProcess): Promise<void> {
    const hold = faults.holdAfterCommit();
    provider.script(hold);
    await hold.reached;
    await victim.kill();
    hold.release();
  }

  const scenes: Scene[] = [
    {
      title: 'An unchanged tool, with no rules, gets an ordinary error. A scripted model corrects its call.',
      fault: faults.status(422),
      naive: (target) => playUnguarded(url, target, CORRECTION),
      onceward: (target) => playWrapped(client, url, target, CORRECTION),
    },
    {
      title: "The same tool's reply is lost, and the model asks again in new words.",
      fault: faults.dropReply(),
      naive: (target) => playUnguarded(url, target, REWORDING),
      onceward: (target) => playWrapped(client, url, target, REWORDING),
    },
    {
      title: 'An action makes a refund, and its reply is lost. Its provider takes idempotency keys.',
      fault: faults.dropReply(),
      naive: (target) => naiveRetry(refund, target),
      async onceward(target) {
        return `${summary(await run(client, refund, target))}, both under one key`;
      },
    },
    {
      title: 'One task is delivered twice at the same moment.',
      naive: (target) => Promise.all([naiveRetry(refund, target), naiveRetry(refund, target)]),
      async onceward(target) {
        const [first, second] = await Promise.all([run(client, refund, target), run(client, refund, target)]);
        return `${summary(first)}; both callers got ${[...new Set([first.objectId, second.objectId])].join(' and ')}`;
      },
    },
    {
      title: "An email's reply is lost, and its provider has no keys and no search.",
      fault: faults.dropReply(),
      naive: (target) => naiveRetry(email, target),
      async onceward(target) {
        const { operationId, attempts, status } = await run(client, email, target);
        const objectId = provider.objects.find((object) => object.target === target)?.id;
        const evidence = { by: 'tour', reason: "It is in the provider's dashboard", objectId };
        await client.reconcile({ tenant: TENANT, operationId, attempt: attempts, decision: 'executed', ...evidence });
        const decided = await client.get({ tenant: TENANT, operationId });
        return `${status}, not resent; an operator decides "executed": ${decided.status}`;
      },
    },
    {
      title: 'The worker gets kill -9 just after a ticket is made. Noticing takes a few seconds.',
      async naive(naiveTarget) {
        await killAfterCommit(startProcess({ url, naiveTarget }));
        await naiveRetry(ticket, naiveTarget);
      },
      async onceward(target) {
        const replaced = killAfterCommit(worker).then(() => (worker = startProcess({ url, settings })).ready());
        const [outcome] = await Promise.all([run(client, ticket, target), replaced]);
        return `${summary(outcome)}; a new worker looked it up`;
      },
    },
  ];

  try {
    await worker.ready();
    console.log('\nEach fault strikes twice: a naive retry, then Onceward. The provider counts; one object is right.');
    for (const [index, scene] of scenes.entries()) await play(provider, scene, index + 1);
  } finally {
    await worker.kill();
    await client.close();
  }
}

async function play(provider: FakeProvider, scene: Scene, number: number): Promise<void> {
  const objects = (target: string): string => plural(provider.count({ target }), 'object').padEnd(9);
  const [naive, guarded] = [`order-${randomUUID()}`, `order-${randomUUID()}`];
  console.log(`\n${number}. ${scene.title}`);
  if (scene.fault) provider.script(scene.fault);
  await scene.naive(naive);
  console.log(`   naive retry  ${objects(naive)}`);
  if (scene.fault) provider.script(scene.fault);
  const remark = await scene.onceward(guarded);
  console.log(`   Onceward     ${objects(guarded)}  ${remark}`);
}

/** Leaves one operation in doubt, and returns the invitation to settle it. */
export async function leaveDoubt(provider: FakeProvider, client: Client, service: DevService): Promise<string> {
  provider.script(faults.dropReply());
  const { operationId } = await run(client, tourActions(provider.url).email, `order-${randomUUID().slice(0, 8)}`);
  return [
    "Your turn. Another email's reply was lost, so it may have gone out, and Onceward will not guess.",
    `The provider's records: ${provider.url}/objects?operationId=${operationId}`,
    `Settle it in the console: ${service.link(operationId)}`,
  ].join('\n');
}

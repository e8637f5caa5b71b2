import { randomBytes, randomUUID } from 'node:crypto';
import type { Action } from '../../domain/action/definition';
import { OncewardError } from '../../domain/errors';
import { keyWindow } from '../../domain/operation/keys';
import { WORKFLOW_TYPE } from '../../workflows/protocol';
import { failLater } from './late-result';
import { loseReply, provesAbsence, watchLookup, type Loss } from './lose-reply';
import type { CheckOptions } from './options';
import type { Sent } from './probe';
import { TRIAL_NAMES, type TrialName } from './report';
import type { Rig } from './rig';
import { vary } from './vary';

interface Trial {
  /** Objects that it must make. One by default. */
  expected?: number;
  /** What it cannot run without, in words and as a test. */
  needs?: { what: string; isMet(action: Action, options: CheckOptions): boolean };
  run(rig: Rig): Promise<unknown>;
}

const HOUR = 3_600_000;

export const hasKeys = (action: Action): boolean => action.policy.contract.keyRetention > 0;

async function succeed(rig: Rig, operationId: string): Promise<string | undefined> {
  const { status, error, objectId } = await rig.settle(operationId);
  if (status === 'processing' && objectId === undefined) {
    throw new Error('The action returned `processing` with no `objectId`, so no webhook could name its object.');
  }
  if (status === 'succeeded' || status === 'processing') return objectId;
  throw new Error(`With no fault injected, the operation ended ${status}. ${error?.message ?? ''}`);
}

/** Two callers submit one key at once, and two workers are then released at the fence together. */
async function twoWorkers(rig: Rig): Promise<void> {
  const { workflow } = rig.bench.temporal.client;
  const taskQueue = `${rig.bench.settings.taskQueue}-second`;
  const second = await rig.startWorker('second', taskQueue);
  const arrived = new Set<string>();
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  rig.probe.beforeStep = (worker) => arrived.add(worker) && released;

  const workflowId = `twin-${randomUUID()}`;
  try {
    const key = randomUUID();
    const [operationId] = await Promise.all([rig.submit(key), rig.submit(key)]);
    await workflow.start(WORKFLOW_TYPE, { workflowId, taskQueue, args: [{ operationId }] });
    await rig.expect('both workers to reach the fence', () => arrived.size === 2);
    release();
    await succeed(rig, operationId);
  } finally {
    release();
    await Promise.allSettled([workflow.getHandle(workflowId).terminate()]);
    await second.shutdown();
  }
}

/** The worker has the provider's answer and never records it. A new worker finds the attempt open. */
async function restartBeforeSaving(rig: Rig): Promise<void> {
  const { probe, bench } = rig;
  let letGo!: () => void;
  const trialOver = new Promise<void>((resolve) => (letGo = resolve));
  probe.beforeSaving = async () => {
    probe.beforeSaving = undefined;
    await trialOver;
    throw new Error('The check stopped this worker');
  };
  try {
    const operationId = await rig.submit();
    await rig.expect('the action to answer', () => probe.sent[0]?.end);
    if ('error' in probe.sent[0]!.end!)
      throw new Error('The fault could not be injected: the first attempt did not succeed.');

    rig.worker.shutdown().catch(() => {});
    // Spares the wait for Temporal to notice that the worker is gone.
    await bench.temporal.client.workflow.getHandle(operationId).terminate();
    rig.worker = await rig.startWorker('restarted');
    if (provesAbsence(rig)) await watchLookup(rig, probe.sent[0] as Sent);
    await bench.clock.move(rig.action.policy.timeout);
    await bench.clock.wake(operationId);
    await rig.settle(operationId);
  } finally {
    letGo();
  }
}

async function changedArguments(rig: Rig): Promise<void> {
  const { action, tenant, options } = rig;
  const allowed = (input: unknown): unknown => action.authorize?.({ tenant, actor: options.actor, input }) ?? true;
  const changed = options.changedInput ?? (await vary(action, rig.input, allowed));
  const key = randomUUID();
  await succeed(rig, await rig.submit(key));
  try {
    await rig.submit(key, changed);
  } catch (error) {
    if ((error as { code?: string }).code === 'conflict') return;
    throw error;
  }
  rig.probe.problems.push('The changed arguments were taken for a repeat: the schema parses both to the same payload.');
}

/** Two intents with the same arguments are two objects, and no lookup may take one for the other. */
async function twoIdenticalActions(rig: Rig): Promise<void> {
  const first = await succeed(rig, await rig.submit());
  const neverSent = `op_${randomBytes(16).toString('hex')}`;
  if ((await rig.lookUp(rig.probe.sent[0] as Sent, { operationId: neverSent }))?.found) {
    rig.probe.problems.push(
      "The lookup found an object for an operation that was never sent, so a lost action would be called done. Match on `operationId`, not on the object's content.",
    );
  }
  const second = await succeed(rig, await rig.submit());
  if (first !== undefined && first === second) {
    rig.probe.problems.push(
      'Two separate operations got the same object. Send `idempotencyKey`, not a key made from the arguments.',
    );
  }
}

/** Drops a reply and keeps the lookup from settling it, so that only the key stands between the action and a duplicate. */
async function resend(rig: Rig, meanwhile?: Loss['meanwhile']): Promise<void> {
  const { effect, attempts } = await rig.outcome(await loseReply(rig, 'drop', { failLookup: true, meanwhile }));
  // An action that hid the loss, or denied the effect, fails for that.
  if (attempts > 1 || effect === 'none' || 'receipt' in rig.probe.sent[0]!.end!) return;
  throw new Error(
    "The key could not be tested: the action's timeout and delays leave no room for a resend in its window.",
  );
}

/** The latest resend that the contract allows: the provider must still know the key. */
function lateInTheWindow(rig: Rig): Promise<unknown> {
  const { clock } = rig.bench;
  const { timeout, contract } = rig.action.policy;
  return resend(rig, async (operationId) => {
    const { state, now } = await clock.read(operationId);
    const margin = Math.min(contract.keyRetention / 10, 60_000);
    await clock.move(Math.max(0, (keyWindow(state)?.until ?? 0) - timeout - margin - now));
  });
}

async function pastRetention(rig: Rig): Promise<void> {
  const key = randomUUID();
  const { keyRetention } = rig.action.policy.contract;
  const meanwhile = (): Promise<void> => rig.bench.clock.move((keyRetention || 24 * HOUR) + HOUR);
  await loseReply(rig, 'drop', { key, failLookup: true, meanwhile });
  await rig.settle(await rig.submit(key));
  if (hasKeys(rig.action) && !rig.options.advanceSandbox) {
    rig.probe.notes.push(
      'Without `advanceSandbox`, `keyRetention` is taken on trust: no key was seen to last that long.',
    );
  }
}

export const TRIALS: Record<TrialName, Trial> = {
  'both reach the fence': { run: twoWorkers },
  'the connection closes': { run: (rig) => (hasKeys(rig.action) ? resend(rig) : loseReply(rig, 'drop')) },
  'the request times out': { run: (rig) => loseReply(rig, 'never') },
  'a gateway answers 504': {
    needs: { what: 'a proxy from startFaultProxy', isMet: (_action, { proxy }) => 'requests' in proxy },
    run: (rig) => loseReply(rig, 504),
  },
  'the answer is never recorded': { run: restartBeforeSaving },
  'one key, other arguments': { run: changedArguments },
  'two keys, the same arguments': { expected: 2, run: twoIdenticalActions },
  "a resend late in the key's window": {
    needs: {
      what: 'a contract with keys, and `advanceSandbox`',
      isMet: (action, { advanceSandbox }) => hasKeys(action) && advanceSandbox !== undefined,
    },
    run: lateInTheWindow,
  },
  'recovery after the window': { run: pastRetention },
  'the object fails later': {
    needs: {
      what: 'an action with a lookup, and `failObject`',
      isMet: ({ lookup }, { failObject }) => lookup !== undefined && failObject !== undefined,
    },
    run: async (rig) => failLater(rig, await succeed(rig, await rig.submit())),
  },
};

/** The trials that can run. Choosing one that cannot is an error, or a check could pass with nothing tried. */
export function applicableTrials(action: Action, options: CheckOptions): TrialName[] {
  return TRIAL_NAMES.filter((trial) => {
    const { needs } = TRIALS[trial];
    if (!needs || needs.isMet(action, options)) return true;
    if (!options.trials?.includes(trial)) return false;
    throw new OncewardError('invalid_input', `The trial "${trial}" needs ${needs.what}. Remove it from \`trials\`.`);
  });
}

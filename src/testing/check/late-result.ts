import type { LookupAnswer } from '../../domain/action/definition';
import { until } from '../until';
import type { Sent } from './probe';
import type { Rig } from './rig';

/** How long a lookup may lag behind the sandbox, in real time. */
const PATIENCE = 5000;

/** A lookup that answers only `found` would call an object done that is still processing, or has failed. */
export async function failLater(rig: Rig, objectId: string | undefined): Promise<void> {
  if (objectId === undefined) throw new Error('The action returned no `objectId`, so there is nothing to fail.');
  const sent = rig.probe.sent[0] as Sent;
  const lookUp = (): Promise<LookupAnswer | undefined> => rig.lookUp(sent, { objectId });

  const wasProcessing = sent.end && 'receipt' in sent.end && sent.end.receipt.processing;
  const before = await lookUp();
  if (wasProcessing && before?.found && !before.processing && !before.failed) {
    rig.probe.problems.push(
      'execute said that the object is processing, and the lookup straight after it did not, which would close it as succeeded. Return `processing: true` from both.',
    );
  }

  await rig.options.failObject?.(objectId);
  const saysFailed = async (): Promise<boolean> => {
    const answer = await lookUp();
    return answer?.found === true && Boolean(answer.failed);
  };
  if (await until(saysFailed, PATIENCE, 250)) return;
  rig.probe.problems.push(
    'The object has failed, and the lookup does not say so. Return `{ found: true, failed: reason }`.',
  );
}

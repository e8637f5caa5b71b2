import ms from 'ms';
import { messageOf } from '../../domain/errors';
import type { Fault } from '../faults';
import { until } from '../until';
import type { Sent } from './probe';
import type { Rig } from './rig';

/** How long a lookup is watched in real time, where the sandbox's clock cannot be moved. */
const LAG_PATIENCE = { proof: 60_000, other: 3000 };

export interface Loss {
  key?: string;
  /** Whether recovery's first lookup fails. */
  failLookup?: boolean;
  /** Runs while the operation is in doubt and recovery is held back. */
  meanwhile?(operationId: string): Promise<unknown>;
}

/** Runs one operation whose first reply is lost after the sandbox has made the object, and lets it recover. */
export async function loseReply(rig: Rig, reply: NonNullable<Fault['reply']>, loss: Loss = {}): Promise<string> {
  const { probe, options, action } = rig;
  let counting = false;
  // The reply that follows a new object is the one to lose, whatever else the action sends and in whatever protocol.
  options.proxy.intercept(async () => {
    // `countObjects` may itself go through the proxy.
    if (counting || probe.replyLost) return undefined;
    counting = true;
    probe.replyLost = (await rig.made().finally(() => (counting = false))) > 0;
    return probe.replyLost ? reply : undefined;
  });

  let resume!: () => void;
  const resumed = new Promise<void>((resolve) => (resume = resolve));
  probe.beforeStep = () => probe.replyLost && resumed;
  probe.failLookup = loss.failLookup ?? false;

  let operationId: string;
  try {
    operationId = await rig.submit(loss.key);
    await rig.expect('the action to send its request', () => probe.replyLost || probe.sent[0]?.end);
    const first = probe.sent[0] as Sent;
    if (!probe.replyLost) throw new Error(`The fault could not be injected: ${await whyNotLost(rig, first)}.`);
    if (reply === 'never') await timeOut(rig, first);
    await rig.expect('execute to end', () => first.end);
    await rig.recorded(operationId);

    if (provesAbsence(rig) || (action.lookup && reply === 'never')) await watchLookup(rig, first);
    await loss.meanwhile?.(operationId);
  } finally {
    resume();
  }
  await rig.settle(operationId);
  return operationId;
}

async function whyNotLost(rig: Rig, { end }: Sent): Promise<string> {
  if (end && 'error' in end) return `the action threw before an object was made (${messageOf(end.error)})`;
  if ((await rig.made()) > 0) {
    return 'an object was made, but no reply passed through the proxy after countObjects showed it. Give the action `proxy.url`, and count without delay';
  }
  return 'the action succeeded, but countObjects shows no new object. Either it does not count them, or the provider took this for a repeat of an earlier operation';
}

/** Ends the attempt's time at once. An action that ignores `signal` is given its full timeout, to show its own. */
async function timeOut(rig: Rig, sent: Sent): Promise<void> {
  sent.timeOut();
  if (await until(() => sent.end, rig.action.policy.timeout)) return;
  rig.probe.notes.push(
    'execute did not end when its signal aborted, so the check waited out the timeout. Pass `signal` on.',
  );
  rig.options.proxy.cut();
}

export const provesAbsence = ({ action }: Rig): boolean => action.policy.contract.absenceProvenAfter !== undefined;

/** Holds the lookup to the contract: an object made just before a deadline must show within `absenceProvenAfter`. */
export async function watchLookup(rig: Rig, sent: Sent): Promise<void> {
  const promised = rig.action.policy.contract.absenceProvenAfter;
  const isFound = async (): Promise<boolean> => (await rig.lookUp(sent))?.found === true;
  let waited = promised ?? LAG_PATIENCE.other;
  if (!rig.options.advanceSandbox) {
    waited = Math.min(waited, LAG_PATIENCE.proof);
    if (await until(isFound, waited, 250)) return;
  } else {
    if (await isFound()) return;
    await rig.bench.clock.move(waited);
  }

  const last = await rig.lookUp(sent);
  if (last?.found) return;
  const missed = `The lookup ${last ? 'did not find' : 'failed to look for'} an object made ${ms(waited)} earlier`;
  if (promised === undefined) {
    rig.probe.notes.push(`${missed}. That is safe, but leaves doubt to an operator.`);
    return;
  }
  if (waited < promised) {
    throw new Error(`${missed}, and the check cannot wait out \`absenceProvenAfter\`. Pass \`advanceSandbox\`.`);
  }
  const consequence = 'so Onceward would take the miss as proof and send again. Lengthen or remove it';
  rig.probe.problems.push(
    last ? `${missed}. \`absenceProvenAfter\` promises that it would, ${consequence}.` : `${missed}.`,
  );
}

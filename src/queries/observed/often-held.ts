// Which rule would spare a tool whose calls are often stopped. If none fits, they are what the guard is for.
import type { Identity } from '../../domain/admission/identity';
import type { HeldRow } from '../../ledger/lists/observed/calls';
import type { ToolCounts } from '../../ledger/lists/observed/counts';
import { fieldOfInput, ruleLine } from './code';
import { isOverLimit, isSame } from './explain';
import { callOf, differences, fieldsOf } from './findings';

interface Remedy {
  message: string;
  code: string;
}

/** A model may make these up anew for each try, so a target made of one would let a duplicate through. */
const MADE_UP = /(id|key|nonce|token|ref|reference|reason|note|time|timestamp|date|amount)$/i;
/** Such as a channel, a path or a code: not a sentence, which a model rewords. */
const NAME_LIKE = /^(?=.*\p{L})\S{1,200}$/u;

/** `sample` has the tool's latest calls that were held. A remedy must explain most of them. */
export function remedyFor(counts: ToolCounts, sample: HeldRow[], identity: Identity): Remedy | undefined {
  const { tool } = counts;
  const mostly = (holds: (row: HeldRow) => boolean): boolean => sample.filter(holds).length > sample.length / 2;
  const hasTarget = ({ tenant, call }: HeldRow): boolean => call.targetHash !== identity.target(tenant, tool, tool);
  const afterSuccess = ({ inWayStatus }: HeldRow): boolean => inWayStatus === 'succeeded';

  if (mostly(isOverLimit)) {
    const most = Math.max(...sample.filter(isOverLimit).map(({ madeInRun }) => madeInRun ?? 0));
    return {
      message: 'One message makes more of these calls than the rule allows. If they are all wanted, add to its rule:',
      code: ruleLine(counts, `{ perRequest: ${most} }`),
    };
  }
  if (counts.mcpName !== null && mostly((row) => row.stopped === 'offer' && isSame(row) && afterSuccess(row))) {
    return {
      message:
        'Most repeat a call that succeeded. Only if such repeats are meant, as with a look at a status or a "next page", let them run:',
      code: ruleLine(counts, '{ cooldown: 0 }'),
    };
  }
  // A tool that was seen to write over HTTP is no read, however often it is repeated.
  if (counts.withRequests === counts.withRead && mostly((row) => isSame(row) && afterSuccess(row))) {
    return {
      message: 'Most repeat a call that succeeded, as a tool that only looks does. Only if it changes nothing, say so:',
      code: ruleLine(counts, `'read'`),
    };
  }
  if (mostly((row) => hasTarget(row) && !isSame(row) && row.inWay.conversation !== row.call.conversation)) {
    return {
      message:
        'Most are held by another conversation. If many users write to one target, as to a channel, add to its rule:',
      code: ruleLine(counts, '{ sharedTarget: true }'),
    };
  }
  const fields = new Set(sample.flatMap(namesThatDiffer));
  const field = [...fields].find((name) =>
    mostly((row) => !hasTarget(row) && !row.call.identifiers && namesThatDiffer(row).includes(name)),
  );
  if (field !== undefined) {
    return {
      message: `Its input has no ID or address, so the guard cannot tell its calls apart. If \`${field}\` names what a call acts on, say so. One message may then write once to each:`,
      code: ruleLine(counts, `{ target: (input) => ${fieldOfInput(field)} }`),
    };
  }
  if (counts.paged > 0 && mostly(({ inWayStatus }) => inWayStatus === 'unknown')) {
    return {
      message:
        'Most follow a call that may have taken effect. If its provider takes idempotency keys, the guard can settle that by itself. Have the tool send `currentAttempt()?.idempotencyKey`, and say how long the provider keeps a key:',
      code: ruleLine(counts, `{ contract: { keyRetention: '24h' } }`),
    };
  }
  return undefined;
}

/** The fields that could name what a call acts on, and in which it differs from the call in its way. */
function namesThatDiffer({ call, inWay }: HeldRow): string[] {
  const { input } = callOf(call);
  const fields = fieldsOf(input);
  return (differences(input, callOf(inWay).input) ?? []).filter((name) => {
    const value = fields?.get(name);
    return typeof value === 'string' && NAME_LIKE.test(value) && !MADE_UP.test(name);
  });
}

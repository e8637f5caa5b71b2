// What the guard would have done to a call, in plain words. They only describe what admission and the judge decided.
import { count } from '../../domain/count';
import { shorten } from '../../domain/preview';
import type { CallRow, FindingRow, ListedFinding } from '../../ledger/lists/observed/calls';

interface Explained {
  headline: string;
  why: string;
  told: string;
}

const LONGEST_WORDS = 300;
const DID_NOTHING = 'This call did nothing.';
const LEAVE_IT = 'Tell the user, and do not try again.';
const NOT_CONFIRMED = 'It may have happened. Do not repeat it, and tell the user that it is not confirmed.';

const ENDINGS: Record<CallRow['status'], string> = {
  pending: 'Still running',
  succeeded: 'Succeeded',
  errored: 'Ended in an error',
  failed: 'Did nothing',
  unknown: 'May or may not have taken effect',
};

/** What was true of the call in the way, as the rest of a sentence. */
const STATES: Record<CallRow['status'], string> = {
  pending: 'was still running',
  succeeded: 'had succeeded',
  errored: 'had ended in an error',
  failed: 'had failed',
  unknown: 'may have taken effect',
};

export function endingOf({ status, neverEnded, words }: CallRow): string {
  if (neverEnded) return 'Never ended: its process died, or the tool hangs';
  return words ? `${ENDINGS[status]}. It said: ${shorten(words, LONGEST_WORDS)}` : ENDINGS[status];
}

export function explain(row: ListedFinding): Explained {
  if (row.stopped === null) return ofRun(row);
  const explained = ofStopped(row);
  const notes = [
    row.resends > 0 && ofResends(row),
    row.followsStop && 'A call before it would have been stopped too, so the model might not have made this one.',
  ];
  return { ...explained, why: [explained.why.trimEnd(), ...notes].filter(Boolean).join(' ') };
}

const ofResends = ({ resends }: FindingRow): string =>
  `Its HTTP client made ${count(resends, 'hidden resend')} of a request that may have arrived, so it may have been done twice.`;

function ofRun(row: FindingRow): Explained {
  const doubt =
    row.call.status === 'unknown' || row.call.neverEnded
      ? 'Nothing shows whether it took effect, so a person would have been asked to find out.'
      : 'It took longer than its timeout, and a person would have been asked whether it took effect.';
  if (row.resends === 0) return { headline: 'Would have paged a person', why: doubt, told: NOT_CONFIRMED };
  return {
    headline: `Would have had its resend blocked${row.pages ? ', and paged a person' : ''}`,
    why: `${ofResends(row)} The guard would have let only the first request go.`,
    told: row.pages ? NOT_CONFIRMED : "What the tool's key or lookup showed, or else that it may have happened.",
  };
}

function ofStopped(row: FindingRow): Explained {
  const state = STATES[row.inWayStatus ?? 'unknown'];
  const problem = row.call.problem ? shorten(row.call.problem, LONGEST_WORDS).replace(/\.?$/, '.') : '';
  const headline = row.passable ? 'Would have been held until the model asked again' : 'Would have been refused';
  switch (row.stopped) {
    case 'repeat':
      return {
        headline: 'Would have been answered as a repeat, and not run',
        why: `The same call had been made before, and ${state}.`,
        told: toldOfRepeat(row),
      };
    case 'offer':
      return {
        headline,
        why: `${isSame(row) ? 'The same call' : 'A call about the same thing'} had been made before, and ${state}. This may be a second wish, or a model that forgot.`,
        told: `${DID_NOTHING} An earlier one ${state}. ${row.passable ? 'Make it again only if it is really wanted.' : LEAVE_IT}`,
      };
    case 'approval':
      return {
        headline: "Would have waited for a person's approval",
        why: whyHeld(row),
        told: 'This has not happened, and waits for approval.',
      };
    case 'skipped':
      return {
        headline: 'Would have been skipped',
        why: 'The model called it together with another, which came first and did not succeed.',
        told: `${DID_NOTHING} Read the other result, and make it again only if it is still right.`,
      };
    case 'invalid_input':
      return {
        headline,
        why: `The call cannot be recorded. ${problem}`,
        told: `${DID_NOTHING} Correct the arguments.`,
      };
    case 'misconfigured':
      return {
        headline,
        why: `One of the tool's rules failed. ${problem}`,
        told: `${DID_NOTHING} The tool has a fault that only its developer can mend.`,
      };
    default:
      return {
        headline,
        why: whyHeld(row),
        told: `${DID_NOTHING} An earlier one ${state}. ${row.passable ? 'Make this one again only if it is for something else.' : LEAVE_IT}`,
      };
  }
}

function toldOfRepeat({ inWayStatus }: FindingRow): string {
  if (inWayStatus === 'succeeded') return 'This was already done, and was not done again. Here is its result.';
  if (inWayStatus === 'errored' || inWayStatus === 'failed')
    return 'This started nothing new. Here is the earlier error.';
  return `This started nothing new. ${NOT_CONFIRMED}`;
}

export const isSame = ({ call, inWay }: FindingRow): boolean => call.argumentsHash === inWay?.argumentsHash;

function whyHeld(row: FindingRow): string {
  const { call, inWay, inWayStatus } = row;
  const state = STATES[inWayStatus ?? 'unknown'];
  const maybe = 'this may be a second try at it';
  if (row.unfinished && call.isBehindMcp) return `An earlier call ${state}, but its host got no answer, so ${maybe}.`;
  if (row.unfinished) {
    return `A call for an earlier message ${state}, but its turn was not finished. So the user may not have heard, and ${maybe}.`;
  }
  if (inWay && inWay.conversation !== call.conversation)
    return `A call in another conversation ${state}, and ${maybe}.`;
  // An MCP host does not say which of its user's messages a call is for.
  if (call.isBehindMcp && !isOverLimit(row)) return `An earlier call ${state}, and ${maybe}.`;
  if (inWay && inWay.request !== call.request) return `A call for an earlier message ${state}, and ${maybe}.`;
  if (inWay && inWay.run !== call.run)
    return `The same message had been run before. A call of that run ${state}, and ${maybe}.`;
  if (isOverLimit(row)) return 'This message had already made as many such calls as its rule `perRequest` allows.';
  return `An earlier call for the same message ${state}, and ${maybe}.`;
}

/** A run that has seen its own success is refused for good only by `perRequest`. */
export const isOverLimit = ({ stopped, passable, inWayStatus, call, inWay }: FindingRow): boolean =>
  stopped === 'conflict' && !passable && inWayStatus === 'succeeded' && inWay?.run === call.run;

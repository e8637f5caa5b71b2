import { html } from 'hono/html';
import { FLAG_SENTENCES } from '../../../domain/headline';
import { SENTENCES } from '../../../domain/operation/causes';
import type { Barred, Closed, Event } from '../../../domain/operation/events';
import { describeRequest, requestsOf } from '../../../domain/operation/requests';
import { visibleLine } from '../../../domain/visible';
import { clipped, id, type Markup } from '../format';
import { dateTime, time } from '../time';
import { CHOICES } from '../words';

/** The first and last of a long history are shown, and the rest folded away. */
const ENDS = 8;

const FAILURES = { corrected: 'corrects the failure', disputed: 'contradicts the failure' };

function barred({ why, by }: Barred): string {
  if (why === 'denied') return `${by ?? 'A person'} denied it`;
  if (why === 'cancelled') return by ? `${by} stopped further attempts` : 'Further attempts were stopped';
  return `No more attempts. ${SENTENCES[why]}`;
}

function closed({ status, why }: Closed): string {
  if (status === 'cancelled') return 'Closed, with nothing done';
  return `Closed${status === 'abandoned' ? '' : ` as ${status}`}. ${SENTENCES[why]}`;
}

export function sentence(event: Event): string {
  switch (event.type) {
    case 'claimed': {
      const retry = event.retryOf ? ` as a retry of ${event.retryOf}${event.by ? ` by ${event.by}` : ''}` : '';
      return `Accepted${retry}${event.needsApproval ? ', to await approval' : ''}`;
    }
    case 'policy_changed':
      return "The action's contract or limits changed";
    case 'defaults_frozen':
      return "The action's new defaults were added to the payload";
    case 'approval_required':
      return "The worker's version of the action asks for approval";
    case 'approved':
      return `Approved by ${event.by}`;
    case 'prerequisites_met':
      return 'The operations that it waited for succeeded';
    case 'barred':
      return barred(event);
    case 'stalled':
      return `Held up. ${SENTENCES[event.why]}`;
    case 'attempt_started':
      return `Attempt ${event.attempt} started`;
    case 'attempt_succeeded':
      return `Attempt ${event.attempt} ${event.processing ? 'was accepted, and its result is still to come' : 'succeeded'}`;
    case 'attempt_rejected':
      if (event.clears?.length) {
        return `Attempt ${event.attempt} got a stored rejection, so nothing under its key took effect`;
      }
      return `Attempt ${event.attempt} was rejected and did nothing`;
    case 'attempt_uncertain':
      return `Attempt ${event.attempt} ended in doubt${event.keySpent ? ', and spent the key' : ''}`;
    case 'attempt_errored':
      return `Attempt ${event.attempt} ended in an error`;
    case 'attempt_expired':
      return `Attempt ${event.attempt} had no answer by its deadline`;
    case 'attempt_extended':
      return `Attempt ${event.attempt} is still running after its deadline`;
    case 'clock_stepped':
      return "The ledger's clock stepped back";
    case 'lookup_found':
      return `A lookup found the object${event.processing ? ', still processing' : ''}`;
    case 'lookup_missed':
      if (event.failed) return 'A lookup failed';
      return `A lookup found nothing, which is ${event.clears.length > 0 ? 'proof' : 'not proof'}`;
    case 'confirmed':
      if (event.failure) return `${event.source} reported that it happened, which ${FAILURES[event.failure]}`;
      if (event.by) return `${event.by} found an object at the provider`;
      return event.processing ? `${event.source} says that the provider has it` : `Confirmed by ${event.source}`;
    case 'failure_reported':
      return `${event.source === 'lookup' ? 'A lookup found' : `${event.source} reported`} that it failed at the provider`;
    case 'operator_needed':
      return `Handed to an operator. ${SENTENCES[event.why]}`;
    case 'call_ended':
      return 'The call that could run it ended';
    case 'call_resumed':
      return 'The same call was made again';
    case 'recheck_requested':
      return `${event.by} asked for a recheck`;
    case 'decision_recorded':
      return `${event.by} decided "${CHOICES[event.decision].label}"`;
    case 'decision_applied':
      return 'The decision took effect';
    case 'decision_refused':
      return 'A decision sent through Temporal was refused';
    case 'restore_detected':
      return 'The ledger was found to be restored from a backup';
    case 'flagged':
      if (event.by && event.why === 'second_object') return `Flagged. ${event.by} found another object, with no ID`;
      return `Flagged. ${FLAG_SENTENCES[event.why]}`;
    case 'flag_cleared':
      return `${event.by} cleared the flag`;
    case 'closed':
      return closed(event);
  }
}

function entry(event: Event): Markup {
  const said = event.details?.message ?? event.details?.reason;
  const { requestId, objectId } = event as { requestId?: string; objectId?: string };
  return html`<li>
    ${time(event.at, dateTime(event.at))}
    <div>
      ${visibleLine(sentence(event))} ${requestId && id(requestId)} ${objectId && id(objectId)}
      ${requestsOf(event).map(
        (request) =>
          html`<div class="quiet">
            ${visibleLine(describeRequest(request))} ${request.requestId && id(request.requestId)}
          </div>`,
      )}
      ${said && html`<div class="quiet">${clipped(said)}</div>`}
    </div>
  </li>`;
}

export function history(events: Event[]): Markup {
  const entries = events.map(entry);
  const list = (part: Markup[]): Markup =>
    html`<ol class="history">
      ${part}
    </ol>`;
  if (entries.length <= 3 * ENDS) return list(entries);
  const middle = entries.slice(ENDS, -ENDS);
  return html`${list(entries.slice(0, ENDS))}
    <details>
      <summary>${middle.length} more events</summary>
      ${list(middle)}
    </details>
    ${list(entries.slice(-ENDS))}`;
}

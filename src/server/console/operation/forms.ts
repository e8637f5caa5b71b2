// One form for each command on an operation.
import { html } from 'hono/html';
import type { Explanation, Operation } from '../../../queries/inspect';
import { FLAG_SENTENCES } from '../../../domain/headline';
import { NO_WORKER } from '../../../domain/operation/causes';
import { MAY_LAND } from '../../../domain/operation/decisions';
import type { Decision } from '../../../domain/operation/events';
import { visibleLine } from '../../../domain/visible';
import { hidden, id, type Content, type Markup } from '../format';
import { isShownWhole } from '../payload';
import { span, time } from '../time';
import type { Typed } from '../typed';
import { CHOICES } from '../words';
import { button, IGNORE_ENTER, objectField, reasonField } from './fields';
import { objectsOf, type View } from './view';

export interface Form {
  command: Explanation['allowed'][number];
  title: string;
  body(typed: Typed): Content;
  /** Whether the operation is waiting for this form. Other forms are folded away. */
  main?: boolean;
}

/** assets/watch.js counts the wait down. */
function whyNotNow(refusal: string, { mayLandUntil, now }: Explanation): Markup {
  if (mayLandUntil === undefined || !refusal.startsWith(MAY_LAND)) return html`Not now. ${refusal}`;
  const left = mayLandUntil - now;
  return html`Not now. ${MAY_LAND} Check again in <span data-left="${left}">${span(Math.max(left, 1000))}</span>.`;
}

function choice(decision: Decision, explanation: Explanation, isChosen: boolean): Markup {
  const { label, does, risk } = CHOICES[decision];
  const refusal = explanation.refusedDecisions[decision];
  return html`<label class="choice" id="choice-${decision}">
    <input type="radio" name="decision" value="${decision}" required ${refusal ? 'disabled' : isChosen && 'checked'} />
    <strong>${label}</strong>
    <span>${refusal ? whyNotNow(refusal, explanation) : html`${does} <span class="risk">${risk}</span>`}</span>
  </label>`;
}

function decide({ operation, explanation }: View): Form {
  const { refusedDecisions } = explanation;
  const { status, attempts, needsOperator, callerOnly, noWorker } = operation;
  const decisions = (Object.keys(CHOICES) as Decision[]).filter((decision) => {
    // A choice that will never be allowed is left out. One that may be allowed later is shown as disabled.
    const isPermanent = status === 'processing' || (callerOnly && decision === 'resend');
    return !(isPermanent && refusedDecisions[decision]);
  });
  const recovery = callerOnly ? 'Its caller may still settle this without you.' : 'This may still settle without you.';
  return {
    command: 'reconcile',
    title: `Decide${attempts > 0 ? ` attempt ${attempts}` : ''}${attempts > 1 ? ' and those before it' : ''}`,
    main: needsOperator || status === 'unknown',
    // A choice is kept after a warning, and not after a refusal: that page may no longer be true.
    body: (typed) =>
      html`${IGNORE_ENTER} ${hidden({ attempt: attempts })}
        <fieldset>
          <legend class="quiet">
            ${needsOperator || noWorker ? "Look in the provider's own records first." : recovery}
            ${callerOnly && 'Only its caller can run it, so it cannot be sent again from here.'}
            ${noWorker && status !== 'processing' && 'No running worker has its action, so a last lookup or a resend may have to wait for one.'}
          </legend>
          ${decisions.map((decision) => choice(decision, explanation, decision === typed.decision && 'warnedOf' in typed))}
        </fieldset>
        ${objectField(typed, 'if-executed')} ${reasonField('What did you check?', typed, true)}
        ${button('reconcile', 'Record the decision', 'primary')}`,
  };
}

function clearFlag({ events }: View): Form {
  // The flag's number and its text come from the same events, so the form clears exactly the flag that it shows.
  const flags = events.filter((event) => event.type === 'flagged');
  const flag = flags.at(-1);
  return {
    command: 'clearFlag',
    title: 'Deal with the flag',
    main: true,
    body: (typed) =>
      html`${hidden({ flagNumber: flags.length })}
        <p class="note bad">
          ${flag && html`${FLAG_SENTENCES[flag.why]} Raised at ${time(flag.at)}.`}
          ${objectsOf(events).map((objectId) => html`${id(objectId)} `)}
        </p>
        <p>
          Look at the provider for a duplicate, undo it there, and correct what the user was told. Clearing the flag
          undoes nothing.
        </p>
        ${reasonField('What did you do about it?', typed, true)} ${button('clearFlag', 'Clear the flag', 'primary')}`,
  };
}

function describeApproval({ follows, callerOnly, noWorker, payload }: Operation): string {
  const sender = callerOnly ? 'its caller' : noWorker && 'a worker';
  if (follows) {
    return `Approving ${sender ? `lets ${sender} do` : 'does'} it once more, in addition to the other operation.`;
  }
  const sends = `Approving ${sender ? `lets ${sender} send` : 'sends'}`;
  if (isShownWhole(payload ?? null)) return `${sends} exactly what is shown.`;
  return `${sends} the whole request, which is too long for this page. Read all of it first, as JSON.`;
}

function review({ operation }: View): Form {
  const { follows, callerOnly, noWorker } = operation;
  const risk = describeApproval(operation);
  return {
    command: 'approve',
    title: 'Approve or deny',
    main: true,
    body: (typed) =>
      html`<p>
          <span class="risk">${risk}</span> ${callerOnly && 'It runs when the same call is made again.'}
          ${noWorker && NO_WORKER} Denying closes it with nothing sent.
        </p>
        ${reasonField('Reason (optional)', typed)}
        <div class="buttons">
          ${button('approve', callerOnly || noWorker ? 'Approve' : 'Approve and send', follows ? '' : 'primary')}
          ${button('deny', 'Deny')}
        </div>`,
  };
}

function describeRecheck({ status, noWorker }: Operation): string {
  if (noWorker) return `Asks for another lookup${status === 'processing' ? '' : ', or a safe resend'}. ${NO_WORKER}`;
  if (status === 'processing') return 'Asks the provider again how it has ended.';
  return 'Runs the lookup again, and resends under the same key only if that cannot do it twice.';
}

const recheck = ({ operation }: View): Form => ({
  command: 'recheck',
  title: 'Recheck',
  body: () => [html`<p>${describeRecheck(operation)}</p>`, button('recheck', 'Recheck')],
});

const retry = ({ operation: { effect }, explanation: { noWorker } }: View): Form => ({
  command: 'retry',
  title: 'Retry',
  body: () =>
    html`<p>
        ${noWorker ? `Makes a new operation with the same request. ${NO_WORKER}` : 'Sends the same request as a new operation.'}
        ${effect === 'possible' && 'This one may have happened, so the new one waits for approval.'}
        <span class="risk">If the user has since done it outside Onceward, it is done twice.</span>
      </p>
      ${button('retry', noWorker ? 'Record the retry' : 'Send it again')}`,
});

const cancel = ({ operation }: View): Form => ({
  command: 'cancel',
  title: operation.retriedAs ? 'Cancel the retry' : 'Cancel',
  body: (typed) =>
    html`<p>Nothing more is sent. A request that is already out may still take effect.</p>
      ${reasonField('Reason (optional)', typed)} ${button('cancel', 'Stop further attempts')}`,
});

const confirm = ({ operation: { objectId } }: View): Form => ({
  command: 'confirm',
  title: 'It has completed',
  body: () =>
    html`${hidden({ knownObject: objectId })}
      <p>
        Use this if the provider's records show that ${objectId ? id(objectId) : 'it'} went through. It closes as
        succeeded, and no longer holds back what waits for it.
      </p>
      ${button('confirm', 'Confirm that it completed')}`,
});

function reportFailure({ events }: View): Form {
  const objects = objectsOf(events);
  const which = html`<label
    >Which object failed?
    <select name="knownObject" required>
      <option value=""></option>
      ${objects.map((objectId) => html`<option value="${objectId}">${visibleLine(objectId)}</option>`)}
    </select></label
  >`;
  return {
    command: 'reportFailure',
    title: 'It failed at the provider',
    body: (typed) =>
      html`<p>
          Use this if the provider took the request, and its records show that it then failed.
          <span class="risk">If you are wrong, the user is told that it failed, and may do it again.</span>
        </p>
        ${objects.length > 1 ? which : hidden({ knownObject: objects[0] })}
        ${reasonField('What does the provider say?', typed, true)} ${button('reportFailure', 'Report the failure')}`,
  };
}

function describeReport({ status }: Operation, isAnother: boolean): string {
  if (isAnother) return 'Flags a possible duplicate. Without an ID, it changes nothing else.';
  if (status === 'failed') {
    return "Records that it happened, and flags it. This corrects a person's report of a failure, but not the provider's.";
  }
  return 'Records that it happened. If that contradicts what is known, it is flagged.';
}

function reportObject({ operation }: View): Form {
  const { objectId, status } = operation;
  // "Another" keeps an operator from reporting the known object, which may still be processing, as a success.
  const isAnother = status === 'processing' || (objectId !== undefined && status !== 'failed');
  return {
    command: 'reportObject',
    title: `I found ${isAnother ? 'another' : 'an'} object at the provider`,
    body: (typed) =>
      html`<p>${describeReport(operation, isAnother)}</p>
        ${objectField(typed)} ${reasonField('Where did you find it?', typed, true)}
        ${button('reportObject', 'Report the object')}`,
  };
}

/** In the order of the page. */
export const FORMS = [clearFlag, review, decide, confirm, recheck, retry, cancel, reportFailure, reportObject];

import { html } from 'hono/html';
import type { Explanation, Operation } from '../../client/inspect';
import type { Decision, Event } from '../../domain/operation/events';
import { isClosed } from '../../domain/operation/outcome';
import { pathOf, type Content, type Markup } from './format';
import { CHOICES } from './words';

/** What the operator had typed into a form that was refused. */
export type Typed = Record<string, string | undefined>;

const form = ({ operationId }: Operation, body: Content): Markup =>
  html`<form method="post" action="${pathOf(operationId)}" autocomplete="off">${body}</form>`;

const reasonField = (label: string, typed: Typed, required = false): Markup =>
  html`<label
    >${label} <textarea name="reason" rows="2" maxlength="4000" ${required && 'required'}>${typed.reason}</textarea>
  </label>`;

const button = (command: string, label: string, style = ''): Markup =>
  html`<button name="command" value="${command}" class="${style}">${label}</button>`;

function choice(decision: Decision, refusal?: string): Markup {
  const { label, does, risk } = CHOICES[decision];
  return html`<label class="choice">
    <input type="radio" name="decision" value="${decision}" required ${refusal && 'disabled'} />
    <strong>${label}</strong>
    <span>${refusal ? `Not now. ${refusal}` : html`${does} <span class="risk">${risk}</span>`}</span>
  </label>`;
}

// No choice is kept after a refusal: it was made about a page that may no longer be true.
function decide(operation: Operation, { refusedDecisions }: Explanation, typed: Typed): Markup {
  const decisions = (Object.keys(CHOICES) as Decision[]).filter((one) => one !== 'resend' || !operation.callerOnly);
  if (decisions.every((decision) => refusedDecisions[decision])) {
    return html`<h2>Nothing to decide now</h2>
      <p>${refusedDecisions.executed}</p>
      <p><a href="${pathOf(operation.operationId)}">Refresh</a> to see what came of it.</p>`;
  }
  const { attempts, needsOperator, callerOnly } = operation;
  const recovery = callerOnly
    ? 'Its caller may still settle this without you.'
    : 'Recovery is still under way, and may settle this without you.';
  return form(
    operation,
    html`<input type="hidden" name="attempt" value="${attempts}" />
      <fieldset>
        <legend>
          <h2>Decide${attempts > 0 && ` attempt ${attempts}`}${attempts > 1 && ' and those before it'}</h2>
        </legend>
        <p class="quiet">
          ${needsOperator ? "Look in the provider's own records first." : recovery}
          ${callerOnly && 'Only its caller can run it, so it cannot be sent again from here.'}
        </p>
        ${decisions.map((decision) => choice(decision, refusedDecisions[decision]))}
      </fieldset>
      <label class="if-executed"
        >The provider's object ID, if you have it
        <input name="objectId" maxlength="512" value="${typed.objectId}" autocapitalize="off" spellcheck="false"
      /></label>
      ${reasonField('What did you check?', typed, true)} ${button('reconcile', 'Record the decision', 'primary')}`,
  );
}

function clearFlag(operation: Operation, typed: Typed): Markup {
  return form(
    operation,
    html`<h2>Clear the flag</h2>
      <p>
        Look at the provider for a duplicate, undo it there, and correct what the user was told. Clearing the flag
        undoes nothing.
      </p>
      <input type="hidden" name="attempt" value="${operation.attempts}" />
      <input type="hidden" name="decision" value="executed" />
      ${reasonField('What did you do about it?', typed, true)} ${button('reconcile', 'Clear the flag', 'primary')}`,
  );
}

function review(operation: Operation, typed: Typed): Markup {
  const { follows, callerOnly } = operation;
  const verb = callerOnly ? 'lets its caller do' : 'does';
  const risk = follows
    ? `Approving ${verb} it once more, in addition to the earlier operation.`
    : `Approving ${callerOnly ? 'lets its caller send' : 'sends'} exactly what is shown.`;
  return form(
    operation,
    html`<h2>Approve or deny</h2>
      <p>
        <span class="risk">${risk}</span> ${callerOnly && 'It runs when the same call is made again.'} Denying closes it
        with nothing sent.
      </p>
      ${reasonField('Reason (optional)', typed)}
      <div class="buttons">
        ${button('approve', callerOnly ? 'Approve' : 'Approve and send', follows ? '' : 'primary')}
        ${button('deny', 'Deny')}
      </div>`,
  );
}

function cancel(operation: Operation): Markup {
  const body = html`<p>Nothing more is sent. A request that is already out may still take effect.</p>
    ${reasonField('Reason (optional)', {})} ${button('cancel', 'Stop further attempts')}`;
  return html`<details>
    <summary>Cancel</summary>
    ${form(operation, body)}
  </details>`;
}

function recheck(operation: Operation): Markup {
  const body = html`<p>Runs the lookup again, and resends under the same key only if that cannot do it twice.</p>
    ${button('recheck', 'Recheck')}`;
  return html`<details>
    <summary>Recheck instead</summary>
    ${form(operation, body)}
  </details>`;
}

function retry(operation: Operation): Markup {
  const body = html`<p>
      Sends the same request as a new operation.
      <span class="risk">If the user has since done it outside Onceward, it is done twice.</span>
    </p>
    ${button('retry', 'Send it again')}`;
  return html`<details>
    <summary>Retry</summary>
    ${form(operation, body)}
  </details>`;
}

/** What a person can do about the operation as it stands. The client has the last word on each. */
export function forms(operation: Operation, events: Event[], explanation: Explanation, typed: Typed = {}): Content {
  const { status, flag, erased, callerOnly } = operation;
  if (flag) return clearFlag(operation, typed);
  if (status === 'awaiting_approval') return review(operation, typed);
  if (status === 'failed' && !erased && !callerOnly && !operation.retriedAs) return retry(operation);
  if (isClosed(operation)) return undefined;
  if (status === 'pending') return cancel(operation);
  const checkable = explanation.keyWindow || events.some((event) => 'policy' in event && event.policy.hasLookup);
  // Once it waits for an operator, nothing is being sent that a cancellation could stop.
  return [
    decide(operation, explanation, typed),
    operation.needsOperator ? checkable && !callerOnly && recheck(operation) : cancel(operation),
  ];
}

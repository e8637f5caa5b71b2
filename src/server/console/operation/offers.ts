import { html } from 'hono/html';
import { hidden, type Content } from '../format';
import { kept, type Typed } from '../typed';
import { FORMS, type Form } from './forms';
import type { View } from './view';

/** The core says what is allowed. Of two commands that would come to the same, the page shows the one that fits. */
function isOffered({ command, main }: Form, { operation: { status }, explanation: { allowed } }: View): boolean {
  if (!allowed.includes(command)) return false;
  if (command === 'cancel') return !allowed.includes('deny');
  if (command === 'confirm') return status === 'processing';
  if (command === 'reportFailure') return status === 'processing' || status === 'succeeded';
  return command !== 'reconcile' || main === true;
}

/** The form to fill in again with what was typed, after a submission that recorded nothing. */
function formFor({ command, decision }: Typed, offered: Form[]): Form | undefined {
  const named = (name?: string): Form | undefined => offered.find((form) => form.command === name);
  // Someone who found the object, but whose decision came after a colleague's, can still report it.
  const instead = command === 'reconcile' && decision === 'executed' ? named('reportObject') : undefined;
  return named(command === 'deny' ? 'approve' : command) ?? instead;
}

/** What a person can do about the operation as it stands. */
export function offers(view: View, typed: Typed = {}): Content {
  const { url, operation, explanation } = view;
  const offered = FORMS.map((form) => form(view)).filter((form) => isOffered(form, view));
  const refilled = formFor(typed, offered);

  function show(form: Form): Content {
    const own = form === refilled ? typed : {};
    const fields = html`<form method="post" action="${url}" data-form="${form.command}" autocomplete="off">
      ${hidden({ basedOn: explanation.basis, warnedOf: own.warnedOf })} ${form.body(own)}
    </form>`;
    if (form.main) return [html`<h2>${form.title}</h2>`, fields];
    return html`<details ${form === refilled && 'open'}>
      <summary>${form.title}</summary>
      ${fields}
    </details>`;
  }

  const undecidable = operation.status === 'unknown' && explanation.refused.reconcile;
  return [
    kept(refilled ? {} : typed),
    !offered.some(({ main }) => main) && html`<h2>${undecidable ? 'Nothing to decide now' : 'What you can do'}</h2>`,
    undecidable && html`<p>${undecidable}</p>`,
    offered.map(show),
  ];
}

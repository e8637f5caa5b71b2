import { html } from 'hono/html';
import { readText } from '../request';
import type { Exchange } from '../service';
import type { Markup } from './format';

/** A form's fields, without those that were left empty. */
export type Typed = Record<string, string | undefined>;

const forms = new WeakMap<Exchange, Promise<URLSearchParams>>();

/** The body can be read only once, and an error page needs it after its handler. */
export function readForm(c: Exchange): Promise<URLSearchParams> {
  const form = forms.get(c) ?? readText(c).then((text) => new URLSearchParams(text));
  forms.set(c, form);
  return form;
}

export async function readTyped(c: Exchange): Promise<Typed> {
  // A browser counts a line break as one character, and sends it as two.
  const fields = [...(await readForm(c))].map(([name, value]) => [name, value.replaceAll('\r\n', '\n').trim()]);
  return Object.fromEntries(fields.filter(([, value]) => value)) as Typed;
}

/** The decision form hides its field for the object's ID unless the choice is that it happened. */
export const shownObjectId = ({ command, decision, objectId }: Typed): string | undefined =>
  command === 'reconcile' && decision !== 'executed' ? undefined : objectId;

/** Shows what a person typed into a form that the page no longer has. When it is empty, assets/drafts.js may fill it. */
export function kept(typed: Typed = {}): Markup {
  const text = [shownObjectId(typed), typed.reason].filter(Boolean).join('\n');
  return html`<div id="kept" class="note" ${!text && 'hidden'}>
    <strong>You had typed</strong>
    <div class="text">${text}</div>
  </div>`;
}

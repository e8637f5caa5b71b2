import { html } from 'hono/html';
import type { Markup } from '../format';
import type { Typed } from '../typed';

export const reasonField = (label: string, typed: Typed = {}, required = false): Markup =>
  html`<label
    >${label} <textarea name="reason" rows="2" maxlength="4000" ${required && 'required'}>${typed.reason}</textarea>
  </label>`;

export const objectField = (typed: Typed = {}, style = ''): Markup =>
  html`<label class="${style}"
    >The provider's object ID, if you have it
    <input
      type="text"
      name="objectId"
      maxlength="512"
      value="${typed.objectId}"
      autocapitalize="off"
      spellcheck="false"
  /></label>`;

/** Goes first in a form. Enter on a checkbox or a radio button presses a form's first button, and this one does nothing. */
export const IGNORE_ENTER = html`<button hidden formmethod="dialog" formnovalidate></button>`;

export const button = (command: string, label: string, style = ''): Markup =>
  html`<button name="command" value="${command}" class="${style}">${label}</button>`;

import { DRAFTS } from './drafts';
import { KEYS } from './keys';
import { LIST } from './list';
import { STYLE } from './style';
import { LIST_STYLE } from './style-lists';
import { OPERATION_STYLE } from './style-operation';
import { OVERVIEW_STYLE } from './style-overview';
import { WATCH } from './watch';

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="4" fill="#2456c4"/><path d="M5.5 6 8.5 4v8.5" fill="none" stroke="#fff" stroke-width="2"/></svg>`;

/** The script only adds comfort: every page and form works without it. */
export const ASSETS = {
  'style.css': { type: 'text/css', text: STYLE + LIST_STYLE + OPERATION_STYLE + OVERVIEW_STYLE },
  'console.js': { type: 'text/javascript', text: KEYS + LIST + DRAFTS + WATCH },
  'icon.svg': { type: 'image/svg+xml', text: ICON },
};

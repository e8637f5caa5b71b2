import { STYLE } from './style';

// Only shortcuts: every page works without it.
const KEYS = `
addEventListener('keydown', (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === 'Escape') return target.blur();
  if (target.matches('textarea, input:not([type=radio])')) return;

  const rows = [...document.querySelectorAll('[data-row]')];
  const at = rows.indexOf(target);
  const focus = {
    '/': document.querySelector('[type=search]'),
    d: document.querySelector('#decide :is(input:enabled:not([type=hidden]), textarea, summary)'),
    j: rows[at + 1],
    k: rows[at - 1],
  }[key];
  const link = [...document.querySelectorAll('a[data-key]')].find((a) => a.dataset.key === key);
  if (focus || link) event.preventDefault();
  focus?.focus();
  link?.click();
});
`;

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="4" fill="#2456c4"/><path d="M5.5 6 8.5 4v8.5" fill="none" stroke="#fff" stroke-width="2"/></svg>`;

export const ASSETS = {
  'style.css': { type: 'text/css', text: STYLE },
  'keys.js': { type: 'text/javascript', text: KEYS },
  'icon.svg': { type: 'image/svg+xml', text: ICON },
};

// Keyboard shortcuts.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

addEventListener('keydown', (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === 'Escape') return target.blur();
  // Someone who is filling in a form, even on a radio button, means the letter and not the shortcut.
  if (target.matches('textarea, select, input:not([type=checkbox]), [data-form] *')) return;

  const rows = all('[data-row]');
  const row = target.closest('.row');
  const at = rows.indexOf(row?.querySelector('[data-row]'));
  const focus = {
    '/': document.querySelector('[type=search]'),
    d: document.querySelector('#decide :is(input:enabled:not([type=hidden]), textarea, summary, button:not([hidden]))'),
    j: rows[at + 1],
    k: rows[at - 1],
  }[key];
  const press =
    key === 'x' ? row?.querySelector('[type=checkbox]') : all('[data-key]').find(({ dataset }) => dataset.key === key);
  if (focus || press) event.preventDefault();
  focus?.focus();
  press?.click();
});

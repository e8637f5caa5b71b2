// Keeps typed text in the tab's own storage until it is recorded, or the operator signs out.
/* global all */
const FIELDS = '[data-form] :is(textarea, input[type=text])';
const drafts = JSON.parse(sessionStorage.getItem(location.pathname) ?? '{"typed":{},"sent":[]}');
const saveDrafts = () => sessionStorage.setItem(location.pathname, JSON.stringify(drafts));
const draftName = (field) => field.form.dataset.form + ' ' + field.name;

function restoreDrafts() {
  const left = { ...drafts.typed };
  for (const field of all(FIELDS)) {
    field.value ||= left[draftName(field)] ?? '';
    if (field.value) field.closest('details')?.setAttribute('open', '');
    delete left[draftName(field)];
  }
  // The operation has moved on, and the form that this was typed into is gone.
  const orphaned = Object.values(left).filter((text) => text && !all(FIELDS).some(({ value }) => value === text));
  const kept = document.querySelector('#kept[hidden]');
  if (!kept || orphaned.length === 0) return;
  kept.querySelector('.text').textContent = orphaned.join('\n');
  kept.hidden = false;
}

if (document.querySelector('[data-recorded]')) {
  drafts.typed = Object.fromEntries(Object.entries(drafts.typed).filter(([, text]) => !drafts.sent.includes(text)));
  saveDrafts();
}
restoreDrafts();

addEventListener('input', ({ target }) => {
  if (!target.matches(FIELDS)) return;
  drafts.typed[draftName(target)] = target.value;
  saveDrafts();
});

addEventListener('submit', ({ target }) => {
  if (target.matches('.who')) return sessionStorage.clear();
  if (!target.dataset.form) return;
  drafts.sent = all(FIELDS, target).map(({ value }) => value);
  saveDrafts();
});

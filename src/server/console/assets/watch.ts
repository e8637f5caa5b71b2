/**
 * Keeps an operation's page current. `[data-live]` parts always follow the ledger. `[data-decides]` parts are the forms
 * and the request that they decide on: once the operator has begun with a form they are left alone, and marked as stale.
 */
export const WATCH = `
const watched = document.querySelector('[data-version]')?.dataset;

const hasBegun = () =>
  document.querySelector('#decide :is(:focus, input:checked, details[open])') || all(FIELDS).some(({ value }) => value);

function replaceParts(selector, fresh) {
  const focused = document.activeElement.closest(selector + ' a')?.href;
  for (const part of all(selector)) part.replaceWith(fresh.getElementById(part.id));
  if (focused) all(selector + ' a').find(({ href }) => href === focused)?.focus({ preventScroll: true });
}

function follow(fresh) {
  const { version, basis, every } = fresh.querySelector('[data-version]').dataset;
  Object.assign(watched, { version, every });
  document.title = fresh.title;
  replaceParts('[data-live]', fresh);
  document.querySelector('#announce').textContent = document.querySelector('h1').textContent;

  if (basis === watched.basis || hasBegun()) {
    document.querySelector('#stale').hidden = basis === watched.basis;
    return;
  }
  watched.basis = basis;
  replaceParts('[data-decides]', fresh);
  restoreDrafts();
  // A click that was meant for the old form must not land on the new one.
  const forms = document.querySelector('#decide');
  forms.inert = true;
  setTimeout(() => (forms.inert = false), 1000);
}

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// The page comes as a module, because the content security policy allows our own scripts and no fetch.
function askForChanges() {
  const query = new URLSearchParams(location.search);
  query.set('seen', watched.version);
  query.set('asked', Date.now());
  const answer = import(location.pathname + '/changes.js?' + query).catch(() => undefined);
  return Promise.race([answer, sleep(15_000)]);
}

while (watched?.every > 0) {
  await sleep(watched.every);
  if (document.hidden) continue;
  const answer = await askForChanges();
  document.querySelector('#unwatched').hidden = Boolean(answer);
  if (answer?.page) follow(new DOMParser().parseFromString(answer.page, 'text/html'));
}
`;

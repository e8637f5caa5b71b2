// Keeps an operation's page current. `[data-live]` parts always follow the ledger. `[data-decides]` parts are the forms
// and the request that they decide on: once the operator has begun with a form they are left alone, and marked as stale.
/* global all, FIELDS, restoreDrafts */
const watched = document.querySelector('[data-version]')?.dataset;

const hasBegun = () =>
  document.querySelector('#decide :is(:focus, input:checked, details[open])') || all(FIELDS).some(({ value }) => value);

function replaceParts(selector, fresh) {
  const focused = document.activeElement.closest(selector + ' a')?.href;
  for (const part of all(selector)) part.replaceWith(fresh.getElementById(part.id));
  if (focused)
    all(selector + ' a')
      .find(({ href }) => href === focused)
      ?.focus({ preventScroll: true });
}

function outdateBanner() {
  const banner = document.querySelector('.banner');
  if (!banner) return;
  banner.className = 'banner note nothing';
  banner.querySelector('.standing').textContent = watched.movedOn;
}

// A choice that is disabled holds nothing of the operator's, so it can be replaced when its wait ends.
function updateChoices(fresh) {
  for (const choice of all('.choice:has(:disabled)')) choice.replaceWith(fresh.getElementById(choice.id) ?? choice);
}

function follow(fresh) {
  const { version, basis, standing, every } = fresh.querySelector('[data-version]').dataset;
  if (standing !== watched.standing) outdateBanner();
  Object.assign(watched, { version, standing, every });
  document.title = fresh.title;
  const headline = fresh.querySelector('h1').textContent;
  if (headline !== document.querySelector('h1').textContent) document.querySelector('#announce').textContent = headline;
  replaceParts('[data-live]', fresh);

  const isCurrent = basis === watched.basis;
  document.querySelector('#stale').hidden = isCurrent || !hasBegun();
  if (isCurrent) return updateChoices(fresh);
  if (hasBegun()) return;
  watched.basis = basis;
  replaceParts('[data-decides]', fresh);
  restoreDrafts();
  // A click that was meant for the old form must not land on the new one.
  const forms = document.querySelector('#decide');
  forms.inert = true;
  setTimeout(() => (forms.inert = false), 1000);
}

const UNITS = [
  ['d', 86400],
  ['h', 3600],
  ['min', 60],
  ['s', 1],
];

function inUnits(seconds) {
  const counts = UNITS.map(([unit, size], at) => [
    Math.floor((seconds % (UNITS[at - 1]?.[1] ?? Infinity)) / size),
    unit,
  ]);
  const first = counts.findIndex(([count]) => count > 0);
  return counts
    .slice(first, first + 2)
    .flat()
    .join(' ');
}

// The server gives the time that is left, since this machine's clock may be wrong.
function timeLeft({ dataset }) {
  dataset.until ??= Date.now() + Number(dataset.left);
  return dataset.until - Date.now();
}

function countDown() {
  for (const wait of all('[data-left]')) wait.textContent = inUnits(Math.max(1, Math.ceil(timeLeft(wait) / 1000)));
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

if (watched) setInterval(countDown, 250);
while (watched) {
  const waits = all('[data-left]')
    .map(timeLeft)
    .filter((left) => left > 0);
  await sleep(Math.min(watched.every, ...waits.map((left) => left + 50)));
  if (document.hidden) continue;
  const answer = await askForChanges();
  document.querySelector('#unwatched').hidden = Boolean(answer);
  if (answer?.page) follow(new DOMParser().parseFromString(answer.page, 'text/html'));
}

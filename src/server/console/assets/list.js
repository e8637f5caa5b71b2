// Selecting rows, and keeping the selection and the place in a list for whoever comes back to it.
/* global all */
const boxes = all('[type=checkbox][name=id]');
const selectAll = document.querySelector('#select-all');
const remember = (change) => history.replaceState({ ...history.state, ...change }, '');

const storedSelection = () => JSON.parse(sessionStorage.getItem('selected') ?? '[]');

function noteSelection() {
  const selected = boxes.filter((box) => box.checked).map((box) => box.value);
  const elsewhere = storedSelection().filter((id) => !boxes.some((box) => box.value === id));
  sessionStorage.setItem('selected', JSON.stringify([...elsewhere, ...selected]));
  selectAll.checked = selected.length === boxes.length;
  selectAll.indeterminate = selected.length > 0 && !selectAll.checked;
  document.querySelector('#selected').textContent = selected.length > 0 ? selected.length + ' selected' : 'Select all';
}

// A review page's ticks are in its address, where they outlast a session: see lists/ticks.ts.
function noteTicks() {
  const fields = [...new URLSearchParams(location.search)].map(([field, value]) => {
    const box = boxes.find((box) => box.value === value);
    return [box ? (box.checked ? 'id' : 'unticked') : field, value];
  });
  history.replaceState(history.state, '', '?' + new URLSearchParams(fields));
}

if (selectAll) {
  const selected = storedSelection();
  for (const box of boxes) box.checked ||= selected.includes(box.value);
  selectAll.parentElement.hidden = false;
  noteSelection();
}
boxes[0]?.form.addEventListener('change', ({ target }) => {
  if (target === selectAll) for (const box of boxes) box.checked = selectAll.checked;
  if (selectAll) noteSelection();
  else noteTicks();
});
if (document.querySelector('#results')) sessionStorage.removeItem('selected');

// Replacing the history entry makes Back and Reload fetch the page, where they would have sent its form again.
if (document.querySelector('.banner')) remember({});

addEventListener('click', ({ target }) => {
  const row = target.closest('[data-row]')?.closest('.row');
  if (row)
    remember({
      onward: all('.row')
        .slice(all('.row').indexOf(row))
        .map(({ id }) => id),
    });
});

// The row that was opened may have been settled since. Then the place is at the first one after it.
const onward = history.state?.onward ?? location.hash.slice(1).split(',');
const place = onward.map((id) => document.getElementById(id)).find(Boolean);
place?.closest('.row')?.querySelector('[data-row]').focus();

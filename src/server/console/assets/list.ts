/** Selecting rows, and keeping the selection and the place in the browser's history, for Back. */
export const LIST = `
const boxes = all('[type=checkbox][name=id]');
const selectAll = document.querySelector('#select-all');
const remember = (change) => history.replaceState({ ...history.state, ...change }, '');

function noteSelection() {
  const selected = boxes.filter((box) => box.checked).map((box) => box.value);
  remember({ selected });
  if (!selectAll) return;
  selectAll.parentElement.hidden = false;
  selectAll.checked = selected.length === boxes.length;
  selectAll.indeterminate = selected.length > 0 && !selectAll.checked;
  document.querySelector('#selected').textContent = selected.length > 0 ? selected.length + ' selected' : 'Select all';
}

if (boxes.length > 0) {
  for (const box of boxes) box.checked = history.state?.selected?.includes(box.value) ?? box.checked;
  noteSelection();
  boxes[0].form.addEventListener('change', ({ target }) => {
    if (target === selectAll) for (const box of boxes) box.checked = selectAll.checked;
    noteSelection();
  });
}

// Replacing the history entry makes Back and Reload fetch the page, where they would have sent its form again.
if (document.querySelector('.banner')) remember({});

addEventListener('click', ({ target }) => {
  const row = target.closest('[data-row]')?.closest('.row');
  if (row) remember({ onward: all('.row').slice(all('.row').indexOf(row)).map(({ id }) => id) });
});

// The row that was opened may have been settled since. Then the place is at the first one after it.
const onward = history.state?.onward ?? location.hash.slice(1).split(',');
const place = onward.map((id) => document.getElementById(id)).find(Boolean);
place?.closest('.row')?.querySelector('[data-row]').focus();
`;

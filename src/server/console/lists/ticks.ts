// The address of a review page names each of its rows, as `id` if it is ticked and as `unticked` if it is not.
// assets/list.js keeps it so.

const isRow = (field: string): boolean => field === 'id' || field === 'unticked';

export const rowsIn = (search: string): string[] =>
  [...new URLSearchParams(search)].filter(([field]) => isRow(field)).map(([, operationId]) => operationId);

/** The same address, with only these of its rows ticked. */
export function withTicks(path: string, search: string, ticked: string[]): string {
  const fields = [...new URLSearchParams(search)].map(([field, value]): [string, string] =>
    isRow(field) ? [ticked.includes(value) ? 'id' : 'unticked', value] : [field, value],
  );
  return fields.length > 0 ? `${path}?${new URLSearchParams(fields)}` : path;
}

import type { Action } from '../domain/action/definition';
import { toSuccess } from '../domain/action/receipt';
import type { Details } from '../domain/operation/events';
import type { OperationRow } from '../ledger/operations/read';

/** `unchecked` is stored as the first field, so that it can be seen without parsing every result. */
const UNCHECKED = '{"unchecked":true';

/** Shows a result that was stored without its action to the `output` schema, before anyone takes it for that type. */
export async function checkResult<Row extends OperationRow>(row: Row, action: Action | undefined): Promise<Row> {
  if (!action?.output || !row.details?.startsWith(UNCHECKED)) return row;
  const { resultProblem, details } = await toSuccess(JSON.parse(row.details) as Details, action.output);
  const summary = resultProblem ? { ...row.summary, resultProblem } : row.summary;
  return { ...row, summary, details: JSON.stringify(details ?? {}) };
}

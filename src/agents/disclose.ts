import type { OperationRow } from '../ledger/read';

/**
 * What a model may be shown of an operation. Of another conversation's it gets the state and never the content. One
 * that the application made, outside any conversation, is shown whole only to a call with the very same arguments.
 */
export function disclose(row: OperationRow, conversation: string, sameArguments: boolean): OperationRow {
  if (row.conversation === conversation || (row.conversation === null && sameArguments)) return row;
  const { status, attempts, needsOperator, cause } = row.summary;
  return { ...row, summary: { status, attempts, needsOperator, cause }, details: null };
}

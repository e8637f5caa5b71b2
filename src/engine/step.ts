import { readFull } from '../ledger/operations/requests';
import type { Bookmark, Dependencies } from './attempts/dependencies';
import { execute } from './attempts/execute';
import { lookup } from './attempts/lookup';
import { record, type Recorded } from './attempts/record';

/** Takes the attempt or lookup that is due, if any, for a process that has no plan from a workflow. */
export async function takeStep(deps: Dependencies, bookmark: Bookmark): Promise<Recorded> {
  const current = await record(deps, bookmark);
  const row = await readFull(deps.ledger.database, bookmark.operationId);
  if (!current || !row) return undefined;

  const { step, seen } = current;
  if (step.kind === 'execute') return execute(deps, { ...bookmark, seen }, row, step.attempt);
  if (step.kind === 'lookup') return lookup(deps, { ...bookmark, seen }, row);
  return current;
}

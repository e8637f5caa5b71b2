import type { Bind } from '../../connection/parameters';

/** Which observations a report covers. */
export interface ObservedScope {
  tenant?: string;
  tool?: string;
  /** In milliseconds since 1970. */
  since?: number;
}

/** The scope as a condition on `o`, a row of `observations` or of `observation_drops`. */
export function inScope({ tenant, tool, since }: ObservedScope, bind: Bind): string {
  const where = ['true'];
  if (tenant !== undefined) where.push(`o.tenant = ${bind(tenant)}`);
  if (tool !== undefined) where.push(`o.action = ${bind(tool)}`);
  if (since !== undefined) where.push(`o.at >= onceward.at(${bind(since)})`);
  return where.join(' and ');
}

/** Read once for the statement, and not for each row. */
export const NOW = '(select onceward.now())';

/** Its process died, or its tool hangs. Nothing was recorded then, so time alone shows it. */
export const neverEnded = (row: string): string => `(${row}.status = 'pending' and ${row}.deadline < ${NOW})`;

/** A call that the guard would have kept from running cannot have left anyone in doubt. */
export const PAGES = `((o.pages or ${neverEnded('o')}) and (o.stopped is null or o.passable))`;

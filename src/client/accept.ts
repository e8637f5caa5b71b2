import type { Admission } from '../domain/admission/admit';
import { OncewardError } from '../domain/errors';
import { sameContent } from '../domain/admission/identity';
import { claim } from '../ledger/claim';
import type { Queryable } from '../ledger/database';
import { readIntents, type OperationRow } from '../ledger/read';
import { readFull } from '../ledger/requests';
import { authorize, parseCall, toClaim, type Call, type ParsedCall } from './call';
import { owned, type Context } from './context';

/** What became of a call, and the operation that it made or met. */
export interface Accepted {
  kind: Exclude<Admission<OperationRow>['kind'], 'skipped'>;
  operation: OperationRow;
}

interface Keyed {
  key: string;
  after?: string[];
  /** The caller's transaction. */
  tx?: Queryable;
  conversation?: string;
}

/** What the ledger already holds under a key, compared with the call. Otherwise the call, parsed and authorized. */
export async function meetKey(context: Context, call: Call | ParsedCall, keyed: Keyed): Promise<Accepted | ParsedCall> {
  const known = await readKey(context, call, keyed);
  if (known?.argumentsHash === call.argumentsHash) {
    if (call.action.authorize) await authorize(call, await payloadOfRepeat(context, call, known));
    return { kind: 'repeat', operation: known };
  }
  const parsed = 'payload' in call ? call : await parseCall(context, call);
  await authorize(parsed, parsed.payload);
  return known ? compare(known, parsed) : parsed;
}

/** Claims a key that was free a moment ago. A caller who loses the race gets the winner's operation. */
export async function claimKey(context: Context, call: ParsedCall, keyed: Keyed): Promise<Accepted> {
  const { ledger } = context;
  const { key, after = [], tx, conversation = null } = keyed;
  const db = tx ?? ledger.database;
  for (const operationId of after) owned(await readFull(db, operationId), { tenant: call.tenant, operationId });

  const intent = ledger.identity.intent(call.tenant, call.action.name, key);
  const wanted = { ...(await toClaim(context, db, call, keyed)), intent, conversation };
  // Nobody may start the workflow before the caller's commit, so the sweeper does as soon as it sees the row.
  const won = await claim(ledger, db, wanted, tx ? 0 : undefined);
  if (won) return { kind: 'new', operation: won };

  const winner = await readKey(context, call, keyed);
  if (winner) return compare(winner, call);
  throw new OncewardError('unavailable', 'This is not the ledger that the client opened: check `tx`, or reconnect.');
}

/** Keeps the evidence of a call that made nothing new. */
export function note({ ledger }: Context, { kind, operation }: Accepted, toolCallId = ''): void {
  if (kind === 'new' || kind === 'ask') return;
  ledger.emit('sighting', { operationId: operation.id, action: operation.action, kind, ref: toolCallId });
}

function compare(operation: OperationRow, call: ParsedCall): Accepted {
  return { kind: sameContent(operation, call) ? 'repeat' : 'conflict', operation };
}

async function readKey({ ledger }: Context, call: Call, { key, tx }: Keyed): Promise<OperationRow | undefined> {
  const intent = ledger.identity.intent(call.tenant, call.action.name, key);
  return tx ? (await readIntents(tx, [intent]))[0] : ledger.read.byIntent(intent);
}

/** A repeat stays one even if today's schema rejects it: `invalid_input` would claim that nothing was accepted. */
async function payloadOfRepeat(context: Context, call: Call | ParsedCall, known: OperationRow): Promise<unknown> {
  try {
    return ('payload' in call ? call : await parseCall(context, call)).payload;
  } catch {
    const frozen = await readFull(context.ledger.database, known.id);
    return JSON.parse(frozen?.payload ?? call.argumentsText);
  }
}

import type { Fenced } from '../attempts/runner';
import { admitAndWin } from './first';
import { namesOf, type Action } from '../../domain/action/definition';
import { madeBySameCaller, recognize } from '../../domain/admission/recognize';
import type { Match, TurnCall } from '../../domain/admission/situation';
import { duration } from '../../domain/duration';
import { OncewardError } from '../../domain/errors';
import { admit, type Admitted, type Entry } from '../../ledger/admission/admit';
import type { Queryable } from '../../ledger/connection/database';
import { outcomeOf, type OperationRow } from '../../ledger/operations/read';
import { readFull } from '../../ledger/operations/requests';
import { readKeys, readMatches, readWithActors, type PlacedCall } from '../../ledger/admission/situation';
import { authorize, parseCall, type FrozenCall, type ParsedCall } from './call';
import { owned, type Context } from '../context';
import { toDraft } from './draft';
import { heldIfAnothers } from './request';

/** How a call came in. */
export interface AdmitOptions {
  /** The caller's key. */
  key?: string;
  after?: string[];
  /** The caller's transaction. */
  tx?: Queryable;
  turn?: Omit<NonNullable<PlacedCall['turn']>, keyof TurnSettings>;
  /** The actor is a program that calls for many people and has named none, so it holds nobody in other conversations. */
  isForAnyone?: boolean;
  /** Skips the early search for a repeat. Admission still finds one. */
  likelyNew?: boolean;
  /** The caller will make the first attempt at once, so the claim may carry its fence. The caller must then send `won`. */
  sendsNow?: boolean;
  /** Narrows admission: a new call for which it says no is skipped. */
  claimIf?: Entry['claimIf'];
}

type TurnSettings = Pick<TurnCall, 'untargeted' | 'sharedTarget' | 'perRequest' | 'cooldown'>;

const RUN_OF_NEW = 20;

export type Accepted = Admitted & { won?: Fenced };

/** Takes a call, from `run` or from a turn, through the action's own checks and then through admission. */
export async function admitCall(context: Context, frozen: FrozenCall, way: AdmitOptions): Promise<Accepted> {
  let admitted: Accepted;
  try {
    admitted = await checkAndAdmit(context, frozen, way);
    const { turn, isForAnyone } = way;
    if (turn) admitted = await heldIfAnothers(context, admitted, { ...frozen, isForAnyone }, turn);
  } catch (error) {
    context.newInARow = 0;
    throw await withEarlier(error, context, frozen, way);
  }
  context.newInARow = admitted.kind === 'new' ? context.newInARow + 1 : 0;
  if (admitted.kind === 'skipped') return admitted;
  // An approval in the chat brings the same call several times, which is not evidence of a duplicate.
  if (way.claimIf && admitted.kind !== 'new') return admitted;

  // Evidence, for `explain`, of a call that an operation stopped or sent to a person.
  const kind = admitted.kind === 'new' || admitted.kind === 'offer' ? 'held' : admitted.kind;
  const met = admitted.kind === 'new' ? admitted.follows : admitted.operation;
  if (met)
    context.ledger.emit('sighting', { operationId: met.id, action: met.action, kind, ref: frozen.toolCallId ?? '' });
  return admitted;
}

// The action's own code all runs here, before any lock is taken.
async function checkAndAdmit(context: Context, frozen: FrozenCall, way: AdmitOptions): Promise<Accepted> {
  const { ledger } = context;
  const { tx, after = [] } = way;

  // The commonest repeat needs one read, and not even a parse.
  const unparsed = toPlacedCall(context, frozen, way);
  const underKey = expectsNew(context, frozen, way) ? [] : await readKeys(ledger, unparsed, tx);
  if (!frozen.action.authorize) {
    const known = recognize(underKey, unparsed);
    if (known?.kind === 'repeat') return known;
  }

  let parsed: ParsedCall;
  try {
    parsed = await parseCall(context, frozen);
  } catch (error) {
    const repeat = await findUnparsedRepeat(context, frozen, unparsed, tx);
    if (repeat) return repeat;
    throw error;
  }
  await authorize(parsed, parsed.payloadText);

  const call = toPlacedCall(context, parsed, way, unparsed.callerKey);
  const matches = (call.actionKey || call.turn) && !way.likelyNew ? await readMatches(ledger, call, tx) : underKey;
  const known = recognize(matches, call);
  if (known) return known;

  const db = tx ?? ledger.database;
  for (const operationId of after) owned(await readFull(db, operationId), { tenant: frozen.tenant, operationId });
  const draft = await toDraft(context, parsed, call, way);
  const entry = { call, draft, matches, tx, patience: frozen.patience, claimIf: way.claimIf };
  return way.sendsNow ? admitAndWin(context, frozen.action, entry) : admit(ledger, entry);
}

/**
 * Whether to skip the read that looks for a repeat. After a run of new calls it is probably wasted, and the insert
 * still meets a key that is taken. It is never skipped if the action has steps that must not run for a repeat.
 */
function expectsNew(
  { newInARow }: Context,
  { action }: FrozenCall,
  { sendsNow, turn, after = [] }: AdmitOptions,
): boolean {
  if (!sendsNow || turn || newInARow < RUN_OF_NEW) return false;
  return !action.key && !action.formerly && !action.needsApproval && !action.prepare && after.length === 0;
}

/** Today's schema rejects the arguments, as it does a date that has passed. They may still have been accepted once. */
async function findUnparsedRepeat(
  { ledger }: Context,
  frozen: FrozenCall,
  call: PlacedCall,
  tx?: Queryable,
): Promise<Match<OperationRow> | undefined> {
  const known = recognize(await readMatches(ledger, call, tx), call);
  if (known?.kind !== 'repeat') return undefined;
  const stored = await readFull(tx ?? ledger.database, known.operation.id);
  await authorize(frozen, stored?.payload ?? frozen.argumentsText);
  return known;
}

/** Adds to a refusal the state of the operation, if any, that the same caller made with the same arguments. */
async function withEarlier(error: unknown, context: Context, frozen: FrozenCall, way: AdmitOptions): Promise<unknown> {
  if (!(error instanceof OncewardError)) return error;
  if (error.code !== 'not_authorized' && error.code !== 'invalid_input') return error;

  const call = toPlacedCall(context, frozen, way);
  const candidates = await readWithActors(way.tx ?? context.ledger.database, call);
  const found = madeBySameCaller(candidates, call, frozen.actor);
  return found ? error.naming(outcomeOf(found)) : error;
}

/** The call in admission's terms. `callerKey` spares hashing the key again. */
function toPlacedCall(
  { ledger: { identity } }: Context,
  call: FrozenCall | ParsedCall,
  { key, turn, isForAnyone }: AdmitOptions,
  callerKey?: string[],
): PlacedCall {
  const { tenant, action, actor, argumentsHash, about } = call;
  const actions = namesOf(action);
  const intentsOf = (text?: string): string[] =>
    text === undefined ? [] : actions.map((name) => identity.intent(tenant, name, text));
  const parsed = 'payloadText' in call ? call : undefined;
  // A whole tool's target is its name.
  const targets = parsed
    ? actions.map((name) => identity.target(tenant, name, action.untargeted ? name : parsed.target))
    : [];
  const followsActor = turn && action.untargeted && !action.sharedTarget && actor != null && !isForAnyone;
  return {
    tenant,
    actions,
    argumentsHash,
    payloadHash: parsed?.payloadHash,
    targets,
    about,
    actorHash: followsActor && targets[0] ? identity.actor(targets[0], actor) : undefined,
    callerKey: callerKey ?? (key === undefined ? undefined : intentsOf(key)),
    actionKey: action.key && intentsOf(parsed?.key),
    turn: turn && { ...turn, ...settingsOf(action) },
  };
}

function settingsOf({ untargeted = false, sharedTarget = false, perRequest = 1, cooldown = 0 }: Action): TurnSettings {
  return { untargeted, sharedTarget: sharedTarget || untargeted, perRequest, cooldown: duration.parse(cooldown) };
}

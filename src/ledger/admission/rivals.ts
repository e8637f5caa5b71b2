// Which other requests' operations may stand in a call's way. A condition here only narrows what is read.
import { ERROR_WINDOW } from '../../domain/admission/offers';
import { MOST_NAMED, UNREPORTED_WINDOW } from '../../domain/admission/turn';
import { NAMED_BY } from '../operations/read';
import { ON_TARGET, SAME_CONTENT, type PlacedCall } from './situation';

/** Whether a conversation that was told this status still knows enough. */
const stillHolds = (told: string): string => `(${told} = o.status or ${told} = 'processing')`;

const candidates = `select intent from onceward.operations o where (not c.keyed or ${NAMED_BY} = 'turn')`;
const everywhere = `${candidates} and ${ON_TARGET}`;
// `is true` keeps the planner off the target's index, which has every conversation's operations.
const here = `${candidates} and o.conversation = c.conversation and ${ON_TARGET} is true`;
const since = (period: string | number): string => `t.now - ${period} * interval '1 ms'`;
const closedWithin = (period: string | number): string =>
  `o.status in ('succeeded', 'abandoned', 'errored') and o.closed_at > ${since(period)}`;
const takenWithin = (period: string | number): string =>
  `o.closed_at is null and onceward.at((o.summary->>'processingSince')::float8) > ${since(period)}`;
// Of a whole tool's operations, any one may be the only one that is not apart from the call.
const limit = (most: number): string => `limit case when not c.untargeted then ${most} end`;
const open = `o.closed_at is null and o.status <> 'processing'
  order by o.conversation is distinct from c.conversation, o.seq ${limit(1)}`;
// Nearly all of a long conversation has been reported, so that is asked before any summary is parsed.
const untold = `(${stillHolds('o.reported_status')} and o.reported_at < t.first_seen_at) is not true
  and o.conversation is not null and o.request is distinct from c.request
  and (o.summary->>'cause' = 'local_error' and o.named_by = 'turn') is not true
  and (select true from onceward.reports r where r.operation_id = o.id and r.conversation = c.conversation
         and ${stillHolds('r.status')} and r.reported_at < t.first_seen_at) is null`;
const rivals = [
  open,
  `${closedWithin(UNREPORTED_WINDOW)} and ${untold} order by o.closed_at desc ${limit(MOST_NAMED)}`,
  `${takenWithin(UNREPORTED_WINDOW)} and ${untold} ${limit(MOST_NAMED)}`,
];
const values = `array(select split_part(one, ':', 1) from unnest(o.about) one)`;
// The request's own operations are read in any case.
const alike = `o.request is distinct from c.request
  and (${SAME_CONTENT} or ${values} @> c.about or ${values} <@ c.about) is true`;
const cooling = (within: typeof closedWithin): string =>
  `${here} and c.cooldown > 0 and ${within('c.cooldown')} and ${SAME_CONTENT} is true`;
const recent = `${here} and c.proxy and o.closed_at > ${since(`greatest(c.cooldown, ${ERROR_WINDOW})`)}`;

interface Search {
  /** Whether it can find anything for this call. */
  isFor(call: PlacedCall): unknown;
  selects: string[];
}

/** For the intents that may hold a call: open, awaiting a person's word on an extra write, unreported or recent. */
const SEARCHES: Search[] = [
  {
    isFor: ({ turn }) => turn?.sharedTarget,
    selects: rivals.map((rival) => `${here} and c."sharedTarget" and ${rival}`),
  },
  {
    isFor: ({ turn }) => !turn?.sharedTarget,
    selects: rivals.map((rival) => `${everywhere} and not c."sharedTarget" and ${rival}`),
  },
  {
    isFor: ({ turn }) => turn?.ask,
    selects: [
      `${everywhere} and c.ask and o.closed_at is null and o.follows is not null and o.status = 'awaiting_approval' limit 1`,
    ],
  },
  // Two searches, so that the index passes over a conversation's past. What the first finds, the search for offers does too.
  { isFor: ({ turn }) => turn?.cooldown && !turn.proxy, selects: [cooling(closedWithin)] },
  { isFor: ({ turn }) => turn?.cooldown, selects: [cooling(takenWithin)] },
  {
    // A wrapped tool's open operation is repeated by the same call, however long it has been processing.
    isFor: () => true,
    selects: [
      `select intent from onceward.operations o where o.conversation = c.conversation and o.target_hash = any(c.targets)
        and o.closed_at is null and (o.summary->>'callerOnly' is not null and ${SAME_CONTENT}) is true`,
    ],
  },
  {
    isFor: ({ actorHash }) => actorHash,
    selects: [
      `${candidates} and o.actor_hash = c."actorHash" and o.closed_at is null and ${alike}`,
      `${candidates} and ${alike} and o.id = any(array(
        select operation_id from onceward.actor_holds where actor_hash = c."actorHash" and until >= t.first_seen_at))`,
    ],
  },
  {
    // What an offer behind the proxy goes by: the errors, the same call's other ends, and the writes since an error.
    isFor: ({ turn }) => turn?.proxy,
    selects: [
      `${recent} and (o.status = 'errored' or ${SAME_CONTENT}) is true`,
      `${recent} and o.status = 'succeeded'
        and exists (${recent} and (o.status = 'errored') is true)
        order by o.closed_at desc limit ${MOST_NAMED}`,
    ],
  },
];

/**
 * A statement with only the searches that its calls need. PostgreSQL pays for setting up each one, and behind a pooler
 * for planning it, even if it is never run.
 */
export function withRivals(statement: (rivalIntents: string) => string): (calls: readonly PlacedCall[]) => string {
  const texts = new Map<string, string>();
  return (calls) => {
    const isNeeded = SEARCHES.map(({ isFor }) => calls.some(isFor));
    const kind = isNeeded.join();
    if (!texts.has(kind)) {
      const selects = SEARCHES.flatMap(({ selects }, index) => (isNeeded[index] ? selects : []));
      texts.set(kind, statement(selects.map((select) => `(${select})`).join(' union all ')));
    }
    return texts.get(kind) as string;
  };
}

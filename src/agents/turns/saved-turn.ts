import { z } from 'zod';
import { OncewardError } from '../../domain/errors';
import { STATUSES } from '../../domain/operation/outcome';
import type { TurnOptions, TurnState } from './turn-state';

const statuses = z.array(z.tuple([z.string(), z.enum(STATUSES)]));

export const savedSchema = z.object({
  /** Which turn it was saved from, as a keyed hash. It is empty if the run has only been observed. */
  of: z.string(),
  /** The run whose observations it goes on with. */
  run: z.string().optional(),
  own: z.array(z.string()),
  ends: statuses,
  answeredCalls: z.array(z.string()),
  returned: statuses,
  offer: z.string().optional(),
  looks: z.int().optional(),
  lastDone: z.object({ action: z.string(), operationId: z.string(), createdAt: z.number() }).optional(),
});

type Saved = z.output<typeof savedSchema>;

/** A turn as plain JSON, for `client.turn` to resume in any process. It holds no arguments and no results. */
export interface SavedTurn extends TurnOptions {
  /** What its run had been shown. */
  saved: Saved;
}

export function save(state: TurnState, run?: string): SavedTurn {
  const { own, ends, answeredCalls, returned, offer, looks, lastDone } = state.memory;
  const shown = { own: [...own], ends: [...ends], answeredCalls: [...answeredCalls], returned: [...returned] };
  // A name needs the ledger's secret, which a client that only observes may not have.
  const of = run !== undefined && own.size + ends.size + returned.size === 0 ? '' : nameOf(state);
  return { ...state.options, saved: { of, run, ...shown, offer, looks, lastDone } };
}

export function restore(state: TurnState, saved: Saved): void {
  if (saved.of === '') return;
  // Another request's `finish` would report outcomes that its own reply never had.
  if (saved.of !== nameOf(state)) {
    const problem = 'it was saved from another tenant, conversation or request. A new request needs a new turn';
    throw new OncewardError('invalid_input', `Invalid turn: saved: ${problem}.`);
  }
  const { memory } = state;
  memory.own = new Set(saved.own);
  memory.ends = new Map(saved.ends);
  memory.answeredCalls = new Set(saved.answeredCalls);
  memory.returned = new Map(saved.returned);
  memory.offer = saved.offer;
  memory.looks = saved.looks;
  memory.lastDone = saved.lastDone;
}

function nameOf({ context, position, options }: TurnState): string {
  const { identity } = context.ledger;
  return identity.content([position.conversation, identity.name('request', options.tenant, options.requestId)]);
}

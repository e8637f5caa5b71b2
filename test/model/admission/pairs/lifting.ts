// Something outside any turn lifts a hold, and a user who does not know of the write asks for it again.
import { UNREPORTED_WINDOW as DAY } from '../../../../src/domain/admission/turn';
import type { Rules } from '../../rules';
import { admitSecond, combinations, first, type Case } from './world';

const STATUSES = ['pending', 'unknown', 'succeeded'] as const;

/** The application sends its user a status, and marks it as told. The operation may have moved on between the two. */
export function* marks(rules: Rules): Generator<Case> {
  for (const circumstances of combinations({ told: STATUSES, status: STATUSES })) {
    const { told, status } = circumstances;
    if (STATUSES.indexOf(told) > STATUSES.indexOf(status)) continue;
    const reports = rules.whyNotReported(status, told) ? [] : [{ conversation: 'A', status, at: 2 }];
    const earlier = first(status, { reports, about: ['ada:to'] });
    // The model has seen nothing of it, and names the customer in another way.
    const call = { argumentsHash: 'hi', about: ['c1:to'] };
    const runs = admitSecond(rules, earlier, rules.emptyMemory(), call, { request: '2' }).kind === 'new';
    if (told === 'succeeded') yield [circumstances, !runs && 'a wish that nothing stands against is served'];
    else yield [circumstances, runs && 'never more objects than wishes'];
  }
}

const NOW = 10 * DAY;

const TIMES = [
  { what: 'it arrived just before the write began', arrived: NOW - 50, createdAt: NOW - 40 },
  { what: 'it arrived during the write', arrived: NOW - 30, createdAt: NOW - 40 },
  { what: 'it arrived early in a write that took days', arrived: NOW - 2 * DAY, createdAt: NOW - 3 * DAY },
];

/** A request arrives before the user is told of a write, and stalls. It is resumed after a prune. */
export function* prunes(rules: Rules): Generator<Case> {
  for (const circumstances of combinations({ times: TIMES, olderThan: [1, DAY, 5 * DAY] })) {
    const { arrived, createdAt } = circumstances.times;
    const closedAt = NOW - 20;
    const { cutoff, holdingSince } = rules.turnsToKeep(NOW, circumstances.olderThan);
    // As `pruneTurns` has it. A request whose turn is gone seems to arrive when it is resumed.
    const isKept = arrived > cutoff || (closedAt > holdingSince && arrived >= createdAt);
    const request = { now: NOW, firstSeenAt: isKept ? arrived : NOW, holds: [] };
    const reports = [{ conversation: 'A', status: 'succeeded' as const, at: NOW - 10 }];
    const earlier = first('succeeded', { createdAt, closedAt, reports });
    const next = admitSecond(rules, earlier, rules.emptyMemory(), { argumentsHash: 'hi' }, { request: '2' }, request);
    yield [circumstances, next.kind === 'new' && 'never more objects than wishes'];
  }
}

// What reached the providers.
import { isDeepStrictEqual } from 'node:util';
import { LIMIT, NEEDS_APPROVAL } from '../contracts';
import { wishesOf } from '../intents';
import { eventsOf, groupBy, type Made, type Write } from '../records';
import { isWording } from '../user';
import type { Indexed } from '.';

/** A wish may have a further object only from a new operation, and only once the earlier ones have failed. */
export function duplicates(run: Indexed) {
  const wishOf = ({ target, operationId }: Made) => {
    const intent = run.intentOf(target);
    return `${target}, wish ${Math.min(run.entryOf(operationId)?.wish ?? 1, intent ? wishesOf(intent) : 1)}`;
  };
  return [...groupBy(run.objects, wishOf)].flatMap(([wish, made]) =>
    made.flatMap(({ id, operationId, createdAt }, index) => {
      const stands = (other: Made) => other.operationId === operationId || (other.failedAt ?? Infinity) > createdAt;
      const earlier = made.slice(0, index).find(stands);
      return earlier ? [`${wish}, ${operationId}: ${id} repeats ${earlier.id}`] : [];
    }),
  );
}

function whyWrong({ body, contract, operationId, time }: Write, firstBody: string, run: Indexed) {
  const entry = run.entryOf(operationId);
  const sent = JSON.parse(body) as { target: string; note?: string };
  const intent = run.intentOf(entry?.target ?? sent.target);
  if (intent?.contract !== contract) return `nobody asked ${contract} for ${body}`;
  if (body !== firstBody) return `sent ${firstBody}, and then ${body}`;

  const { target, dollars, way, habit } = intent;
  const isModels = way !== 'key' && isWording(sent.note);
  const note = habit === 'approve' ? NEEDS_APPROVAL : isModels ? sent.note : undefined;
  const meant = { target, amount: dollars * 100, currency: 'usd', ...(note && { note }) };
  if (!isDeepStrictEqual(sent, meant)) return `sent ${body} for ${JSON.stringify(meant)}`;
  const isApproved = entry && eventsOf(entry, 'approved').some(({ at }) => at <= time);
  return habit === 'approve' && !isApproved ? 'sent without approval' : undefined;
}

/** Every request, whether or not it made an object, must be what its wish meant under either version. */
export function wrongRequests(run: Indexed) {
  return [...run.writesByOperation].flatMap(([id, writes]) => {
    const why = writes.map((write) => whyWrong(write, writes[0]!.body, run)).find(Boolean);
    return why ? [`${id}: ${why}`] : [];
  });
}

export function unfenced(run: Indexed) {
  return [...run.writesByOperation].flatMap(([id, { length }]) => {
    const attempts = run.entryOf(id)?.outcome.attempts ?? 0;
    return length > attempts ? [`${id}: ${length} requests for ${attempts} attempts`] : [];
  });
}

/** The rate is judged by the times of the fences, and the number in flight by the provider's records. */
export function overLimit(run: Indexed) {
  const fences = run.entries
    .filter(({ contract }) => contract === 'limited')
    .flatMap((entry) => eventsOf(entry, 'attempt_started').map(({ at }) => at))
    .sort((a, b) => a - b);
  const tooFast = fences.filter((at, index) => at - (fences[index - LIMIT.perSecond] ?? -Infinity) < 1000);

  const changes = run.writes.flatMap(({ operationId, time, busyUntil }) => {
    if (busyUntil === undefined) return [];
    // A limit does not count a request past its deadline, such as one that a frozen process sends when it thaws.
    const entry = run.entryOf(operationId);
    const attempt = entry && eventsOf(entry, 'attempt_started').findLast(({ at }) => at <= time);
    const until = Math.min(busyUntil, attempt?.deadline ?? Infinity);
    return until > time ? [[time, 1] as const, [until, -1] as const] : [];
  });
  const tooMany: number[] = [];
  let inFlight = 0;
  for (const [at, change] of changes.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    inFlight += change;
    if (change > 0 && inFlight > LIMIT.concurrency) tooMany.push(at);
  }
  return [
    ...tooFast.map((at) => `Over ${LIMIT.perSecond} attempts in the second before ${at}`),
    ...tooMany.map((at) => `Over ${LIMIT.concurrency} requests in flight at ${at}`),
  ];
}

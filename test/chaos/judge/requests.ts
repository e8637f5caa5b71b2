// What reached the providers.
import { isDeepStrictEqual } from 'node:util';
import { LIMIT, NEEDS_APPROVAL } from '../contracts';
import { needsApproval, slipOf, wishesOf, type Intent } from '../intents';
import { eventsOf, groupBy, type Made, type Write } from '../records';
import { isWording } from '../user';
import type { Indexed } from '.';

/** The objects of each wish. One that no wish accounts for is put down to the intent's last. */
function objectsByWish(run: Indexed) {
  return groupBy(run.objects, ({ target, operationId }) => {
    const intent = run.intentOf(target);
    return `${target}, wish ${Math.min(run.entryOf(operationId)?.wish ?? 1, intent ? wishesOf(intent) : 1)}`;
  });
}

/** How many wishes have an object at a provider, by the way that they came in. */
export function wishesGranted(run: Indexed) {
  const ways = groupBy([...objectsByWish(run).values()], ([object]) => run.intentOf(object!.target)?.way);
  return new Map([...ways].map(([way, { length }]) => [way, length]));
}

/** The proxy cannot see its server's requests, and its docs say that it cannot stop a server's own resend. */
function isResentByServer(target: string | undefined, run: Indexed) {
  const intent = run.intentOf(target ?? '');
  return intent?.way === 'proxy' && intent.habit === 'resent';
}

function repeats(run: Indexed) {
  return [...objectsByWish(run)].flatMap(([wish, made]) =>
    made.flatMap(({ id, target, operationId, createdAt }, index) => {
      const stands = (other: Made) => other.operationId === operationId || (other.failedAt ?? Infinity) > createdAt;
      const earlier = made.slice(0, index).find(stands);
      if (!earlier) return [];
      const isOneCall = earlier.operationId === operationId && run.entryOf(operationId)?.outcome.attempts === 1;
      const text = `${wish}, ${operationId}: ${id} repeats ${earlier.id}`;
      return [{ text, isCovered: !(isOneCall && isResentByServer(target, run)) }];
    }),
  );
}

/** A wish may have a further object only from a new operation, and only once the earlier ones have failed. */
export const duplicates = (run: Indexed) => repeats(run).flatMap(({ text, isCovered }) => (isCovered ? [text] : []));

/** The duplicates that the guarantee does not cover. They are staged on purpose, and counted apart. */
export const uncovered = (run: Indexed) => repeats(run).flatMap(({ text, isCovered }) => (isCovered ? [] : [text]));

function whyWrong({ body, contract, operationId, time }: Write, firstBody: string, run: Indexed) {
  const entry = run.entryOf(operationId);
  const sent = JSON.parse(body) as { target: string; note?: string };
  const intent = run.intentOf(entry?.target ?? sent.target);
  if (intent?.contract !== contract) return `nobody asked ${contract} for ${body}`;
  if (body !== firstBody) return `sent ${firstBody}, and then ${body}`;

  const bodyFor = ({ target, dollars }: Pick<Intent, 'target' | 'dollars'>) => {
    const words = isWording(sent.note) ? sent.note : "the model's words";
    const note = needsApproval(intent) ? NEEDS_APPROVAL : intent.way !== 'key' && words;
    return { target, amount: dollars * 100, currency: 'usd', ...(note && { note }) };
  };
  // A model's slip is what it asked for, and must reach the provider as it was.
  const meant = [bodyFor(intent), bodyFor(slipOf(intent) ?? intent)];
  if (!meant.some((one) => isDeepStrictEqual(sent, one))) return `sent ${body} for ${JSON.stringify(meant[0])}`;
  const history = run.beforeRestore(operationId) ?? entry;
  const isApproved = history && eventsOf(history, 'approved').some(({ at }) => at <= time);
  return needsApproval(intent) && !isApproved ? 'sent without approval' : undefined;
}

/**
 * Every request, whether or not it made an object, must be what its wish meant, and come after its approval. Between the
 * application's two versions one action changes from dollars to cents and another gains a default, so the wrong code sends a
 * wrong body.
 */
export function wrongRequests(run: Indexed) {
  return [...run.writesByOperation].flatMap(([id, writes]) => {
    const why = writes.map((write) => whyWrong(write, writes[0]!.body, run)).find(Boolean);
    return why ? [`${id}: ${why}`] : [];
  });
}

/** Each request needs an attempt of its own in the ledger, even if it did no harm. */
export function unfenced(run: Indexed) {
  return [...run.writesByOperation].flatMap(([id, { length }]) => {
    const attempts = (run.entryOf(id)?.outcome.attempts ?? 0) + (run.beforeRestore(id)?.outcome.attempts ?? 0);
    if (attempts > 0 && isResentByServer(run.entryOf(id)?.target, run)) return [];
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

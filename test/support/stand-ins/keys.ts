import { isDeepStrictEqual } from 'node:util';
import type { Answer, Received, Work } from './http';

interface KeyRules {
  now: () => number;
  retention: number;
  /** Without it, overlapping requests both run: the worst that an undocumented case can do. */
  inUse?: Answer;
  mismatch: Answer;
  replayHeaders?: Record<string, string>;
}

type Keyed = (request: Received, work: Work, run: () => Answer) => Promise<Answer>;

/** Runs a write once for each `Idempotency-Key`, and stores its answer, good or bad. */
export function keyStore({ now, retention, inUse, mismatch, replayHeaders }: KeyRules): Keyed {
  const entries = new Map<unknown, { at: number; fields: object; answer?: Answer }>();
  return async ({ headers, fields }, { resumed }, run) => {
    const key = headers['idempotency-key'];
    const earlier = entries.get(key);
    if (key && earlier && now() - earlier.at < retention) {
      if (!isDeepStrictEqual(earlier.fields, fields)) return mismatch;
      if (earlier.answer) return { ...earlier.answer, headers: { ...earlier.answer.headers, ...replayHeaders } };
      if (inUse) return inUse;
    }
    const entry = { at: now(), fields, answer: undefined as Answer | undefined };
    entries.set(key, entry);
    await resumed;
    return (entry.answer = run());
  };
}

import { z } from 'zod';
import { duration, type Duration } from '../domain/duration';
import { OncewardError, parse } from '../domain/errors';
import type { Fault } from './faults';

export interface FakeProviderOptions {
  /** How long a key is remembered from its first use, or `'none'` to ignore keys. 24 hours. */
  keyRetention?: Duration;
  /** Keeps a scripted 500 or refusal under its key and replays it. */
  storesFailures?: boolean;
  /** How long a new object stays invisible to lookups. */
  lookupLag?: Duration;
  /** A new object is `processing` until the test calls `complete` or `fail`. */
  answersLater?: boolean;
  /** The provider's clock, in milliseconds. Move it to expire keys. */
  now?: () => number;
}

export interface ProviderRequest {
  id: string;
  kind: 'write' | 'lookup';
  key?: string;
  operationId?: string;
  /** The body as sent. Empty for a lookup. */
  body: string;
  time: number;
}

export interface ProviderObject {
  id: string;
  key?: string;
  operationId?: string;
  target: string;
  amount?: number;
  note?: string;
  createdAt: number;
  /** Left out once it has succeeded. */
  status?: 'processing' | 'failed';
  /** Why it failed. */
  reason?: string;
}

export interface Answer {
  status: number;
  body: unknown;
  /** This failure is stored under the key. */
  keySpent?: boolean;
  /** It is what an earlier request under the key was told. */
  replayed?: boolean;
}

export const fakeInput = z.object({ target: z.string(), amount: z.number().optional(), note: z.string().optional() });

const optionsSchema = z.strictObject({
  keyRetention: z.preprocess((value) => (value === 'none' ? 0 : value), duration).prefault('24h'),
  storesFailures: z.boolean().default(false),
  answersLater: z.boolean().default(false),
  lookupLag: duration.prefault(0),
  now: z.custom<() => number>((value) => typeof value === 'function').optional(),
});

// A gateway or a rate limiter gives these before the provider has seen the key.
const NEVER_STORED = new Set([401, 403, 408, 409, 429, 502, 503, 504]);

export const failure = (status: number, error: string): Answer => ({ status, body: { error } });

/** The fake provider's memory: its objects and its idempotency keys. */
export class FakeStore {
  readonly objects: ProviderObject[] = [];
  readonly now: () => number;
  /** How far `advance` has moved the clock. */
  ahead = 0;
  private readonly contract: z.output<typeof optionsSchema>;
  private readonly byOperation = new Map<string | undefined, ProviderObject[]>();
  private readonly keys = new Map<string, { body: string; firstUsed: number; answer?: Answer }>();

  constructor(options: FakeProviderOptions) {
    this.contract = parse(optionsSchema, options, 'fake provider');
    this.now = () => (options.now?.() ?? Date.now()) + this.ahead;
  }

  async write(request: ProviderRequest, fault: Fault): Promise<Answer> {
    const input = fakeInput.parse(JSON.parse(request.body));
    const status = typeof fault.reply === 'number' ? fault.reply : undefined;
    const stored =
      status !== undefined && (fault.stored ?? (this.contract.storesFailures && !NEVER_STORED.has(status)));
    const key = this.contract.keyRetention > 0 ? request.key : undefined;
    const commit = fault.commit ?? true;

    const earlier = key === undefined ? undefined : this.recall(key, request.body);
    // A request that neither commits nor is stored never got as far as the keys.
    const takesKey = key !== undefined && !earlier && (commit || stored);
    const entry = { body: request.body, firstUsed: this.now(), answer: undefined as Answer | undefined };
    if (takesKey) this.keys.set(key, entry);

    await fault.beforeCommit?.();
    const truth = earlier ?? (commit ? this.create(request, input) : failure(500, 'not_committed'));
    if (status === undefined) return (entry.answer = truth);
    if (stored && earlier) return earlier;
    const scripted = { ...failure(status, 'scripted'), keySpent: stored && takesKey };
    entry.answer = stored ? scripted : truth;
    return scripted;
  }

  async lookup(request: ProviderRequest, fault: Fault): Promise<Answer> {
    await fault.beforeCommit?.();
    if (typeof fault.reply === 'number') return failure(fault.reply, 'scripted');
    const visibleUpTo = this.now() - this.contract.lookupLag;
    const objects = this.byOperation.get(request.operationId) ?? [];
    return { status: 200, body: objects.filter(({ createdAt }) => createdAt <= visibleUpTo) };
  }

  /** Ends an object's processing, or fails it after it has succeeded. */
  finish(id: string, reason?: string): void {
    const object = this.objects.findLast((each) => each.id === id);
    if (!object) throw new OncewardError('not_found', `The fake provider has no object ${id}.`);
    if (reason !== undefined) Object.assign(object, { status: 'failed', reason });
    else if (object.status === 'failed') throw new OncewardError('conflict', `${id} has failed, which is final.`);
    else delete object.status;
  }

  private recall(key: string, body: string): Answer | undefined {
    const entry = this.keys.get(key);
    if (!entry || this.now() - entry.firstUsed >= this.contract.keyRetention) return undefined;
    if (entry.body !== body) return { ...failure(422, 'key_mismatch'), keySpent: true };
    return entry.answer ? { ...entry.answer, replayed: entry.answer.keySpent } : failure(409, 'key_in_flight');
  }

  private create({ key, operationId }: ProviderRequest, input: z.output<typeof fakeInput>): Answer {
    const object: ProviderObject = {
      id: `obj_${this.objects.length + 1}`,
      key,
      operationId,
      ...input,
      createdAt: this.now(),
    };
    if (this.contract.answersLater) object.status = 'processing';
    this.objects.push(object);
    const siblings = this.byOperation.get(operationId) ?? [];
    siblings.push(object);
    this.byOperation.set(operationId, siblings);
    // A replay shows the object as it was.
    return { status: 201, body: { ...object } };
  }
}

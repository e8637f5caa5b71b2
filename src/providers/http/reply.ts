import type { ContractDefinition } from '../../domain/action/definition';
import { NoEffectError, UncertainError } from '../../domain/errors';
import { redact } from '../redact';
import type { HttpReply } from './transport';

/** Status codes, or a test of the whole reply. */
export type ReplyMatch = readonly number[] | ((reply: HttpReply) => boolean);

/** What an API promises about repeats, and what its answers prove. Any answer not listed is uncertain. */
export interface HttpRules {
  contract: ContractDefinition | 'none';
  /** The header that carries the idempotency key. Required if the contract has keys. */
  keyHeader?: string;
  /** Sends the key in double quotes, as the IETF draft asks. */
  quoteKey?: boolean;
  /** The header that holds the provider's ID for a request. The default is `x-request-id`. */
  requestIdHeader?: string;
  /** Answers which prove that the request did nothing, and that another would not either. */
  rejected?: ReplyMatch;
  /** Answers which prove that the request did nothing, and that another may work. It is asked before `rejected`. */
  retryable?: ReplyMatch;
  /** Failures that the provider stores under the key and will only replay. */
  keySpent?: ReplyMatch;
  /** Answers that the provider had stored under the key. A refusal among them speaks for every attempt under it. */
  replayed?: ReplyMatch;
  /** Answers which mean that the provider has the object and its result is still to come, such as `[202]`. */
  processing?: ReplyMatch;
  /**
   * Statuses that prove success even if the body cannot be read. The default is 201 and 204, or only 204 if there is
   * `processing` or the contract has `completesWithin`.
   */
  provesEffect?: readonly number[];
  /** Milliseconds to wait, for an API that does not always send `Retry-After`. */
  retryAfter?(reply: HttpReply): number | undefined;
}

const MAX_WAIT = 86_400_000;

/** The string at a path in a JSON body, or `''`. */
export function textAt(body: unknown, ...path: string[]): string {
  const value = path.reduce((inner, name) => (Object(inner) as Record<string, unknown>)[name], body);
  return typeof value === 'string' ? value : '';
}

/** Milliseconds until a moment that the provider named, by its own clock if the reply tells the time. */
export function timeUntil(moment: number, { headers }: HttpReply): number {
  return moment - (Date.parse(headers.date ?? '') || Date.now());
}

function retryAfterOf(reply: HttpReply, rules: HttpRules): number | undefined {
  const header = reply.headers['retry-after']?.trim() ?? '';
  const stated = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : timeUntil(Date.parse(header), reply);
  const wait = Number.isNaN(stated) ? rules.retryAfter?.(reply) : stated;
  return wait === undefined || Number.isNaN(wait) ? undefined : Math.min(Math.max(wait, 0), MAX_WAIT);
}

export function requestIdOf({ headers }: HttpReply, rules: HttpRules): string | undefined {
  return headers[(rules.requestIdHeader ?? 'x-request-id').toLowerCase()];
}

// Chosen fields only: error bodies can embed whole objects, with secrets of their own.
const NAME_PATHS = [['error', 'code'], ['error', 'type'], ['error', 'title'], ['error'], ['name'], ['code']];
const MESSAGE_PATHS = [['error', 'message'], ['message'], ['description'], ['detail'], ['title']];

function summarise({ status, body, flaw }: HttpReply): string {
  const head = `The provider answered ${status}`;
  // The body of a 401 is left out, because it often quotes the credential.
  if (status === 401) return `${head}: it did not accept the credential`;
  if (flaw) return `${head} with ${flaw}`;
  const words = [NAME_PATHS, MESSAGE_PATHS].map((paths) => paths.map((path) => textAt(body, ...path)).find(Boolean));
  return words.some(Boolean) ? [head, ...words].filter(Boolean).join(': ') : `${head} with no body that was understood`;
}

function matches(match: ReplyMatch | undefined, reply: HttpReply): boolean {
  if (reply.flaw || !match) return false;
  return typeof match === 'function' ? match(reply) : match.includes(reply.status);
}

export function saysProcessing(reply: HttpReply, { processing }: HttpRules): boolean {
  // A body that was lost does not make the work complete.
  return matches(processing, { ...reply, flaw: undefined });
}

export function provesNoEffect(reply: HttpReply, rules: HttpRules): boolean {
  return matches(rules.retryable, reply) || matches(rules.rejected, reply);
}

/** The error for a reply that is not a success. */
export function failureOf(
  reply: HttpReply,
  rules: HttpRules,
  secrets: string[],
  explanation?: string,
): NoEffectError | UncertainError {
  const message = redact([summarise(reply), explanation].filter(Boolean).join('. '), secrets);
  const details = {
    requestId: requestIdOf(reply, rules),
    retryAfter: retryAfterOf(reply, rules),
    keySpent: matches(rules.keySpent, reply),
  };
  if (!provesNoEffect(reply, rules)) return new UncertainError(message, details);
  const [retryable, replayed] = [matches(rules.retryable, reply), matches(rules.replayed, reply)];
  return new NoEffectError(message, { ...details, retryable, replayed });
}

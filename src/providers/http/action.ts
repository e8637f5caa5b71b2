import type { z } from 'zod';
import {
  defineAction,
  type Action,
  type ActionDefinition,
  type ExecuteContext,
  type LookupAnswer,
  type Requester,
} from '../../domain/action/definition';
import { messageOf, NoEffectError, OncewardError, UncertainError, type UncertainOptions } from '../../domain/errors';
import { redact } from '../redact';
import { headerValue, perTenant, type PerTenant } from '../settings';
import { isSuccess, receiptOf, type HttpReceipt } from './receipt';
import { failureOf, provesNoEffect, requestIdOf, type HttpRules } from './reply';
import { baseUrlSchema, encode, type Fields, type HttpRequest, type WireRequest } from './request';
import { send, type HttpReply } from './transport';

/** What an HTTP action resolves for a tenant before the fence. It is never stored. */
export interface HttpAccess {
  baseUrl: string;
  headers: Fields;
  secrets: string[];
  /** What the definition's own `prepare` returned. */
  own: unknown;
}

interface RequestContext<Prepared> extends Requester {
  operationId: string;
  prepared: Prepared;
}

/** Reads from the API. Throws unless the answer is a 2xx with JSON, or has one of the `also` statuses. */
export type HttpGet = (
  request: Pick<HttpRequest, 'path' | 'query' | 'headers'>,
  also?: readonly number[],
) => Promise<HttpReply>;

export interface HttpLookupContext<Prepared = unknown> extends RequestContext<Prepared> {
  /** Where a search by time should start: 15 minutes before the first attempt, since clocks differ. */
  since: Date;
  /** The object's ID if it is known, as it is while the operation is `processing`. */
  objectId?: string;
  get: HttpGet;
}

export interface HttpActionDefinition<Schema extends z.ZodType, Result, Prepared = undefined>
  extends Omit<ActionDefinition<Schema, Result, Prepared>, 'contract' | 'execute' | 'lookup'>, HttpRules {
  /** The API's address. Each request's `path` is added to it. */
  baseUrl: PerTenant;
  /** The API's secret. Sent as a bearer token unless `headers` is given. */
  credential?: PerTenant;
  /** Headers for every request, lookups too, in place of the bearer token. */
  headers?(context: Requester & { credential: string }): Fields | Promise<Fields>;
  /** Must give the same request on every attempt: no clock, nothing random. */
  request(input: z.output<Schema>, context: RequestContext<Prepared>): HttpRequest;
  /** Reads the JSON of a 2xx answer. If it throws or finds no `objectId`, the answer proves nothing. */
  receipt(body: unknown, input: z.output<Schema>, reply: HttpReply): HttpReceipt<Result>;
  /** More words for the message of an answer that proves no effect. Its `get` has three seconds. A throw adds none. */
  explain?(reply: HttpReply, get: HttpGet): string | undefined | Promise<string | undefined>;
  /** Says `found: false` only after a complete scan, and throws otherwise. */
  lookup?(input: z.output<Schema>, context: HttpLookupContext<Prepared>): Promise<LookupAnswer<Result>>;
}

export type HttpAction<Schema extends z.ZodType, Result> = Action<Schema, Result, HttpAccess>;

const CLOCK_SKEW = 15 * 60_000;
const EXPLAIN_WITHIN = 3000;

function bearer({ credential }: { credential: string }): Fields {
  return { authorization: credential ? `Bearer ${credential}` : undefined };
}

function withReasonRedacted<Found extends { failed?: string }>(found: Found, secrets: string[]): Found {
  return typeof found.failed === 'string' ? { ...found, failed: redact(found.failed, secrets) } : found;
}

/**
 * Defines an action that is one HTTP request, sent once for each attempt.
 *
 * @example
 * const createOrder = httpAction({
 *   ...ietfIdempotency('24h'),
 *   name: 'create_order',
 *   input: z.object({ sku: z.string() }),
 *   target: ({ sku }) => sku,
 *   baseUrl: 'https://api.example.com',
 *   credential: process.env.SHOP_TOKEN!,
 *   request: (input) => ({ path: ['orders'], json: input }),
 *   receipt: (body) => ({ objectId: z.object({ id: z.string() }).parse(body).id }),
 * });
 */
export function httpAction<Schema extends z.ZodType, Result = unknown, Prepared = undefined>(
  definition: HttpActionDefinition<Schema, Result, Prepared>,
): HttpAction<Schema, Result> {
  const { baseUrl, credential, headers = bearer, prepare: prepareOwn, ...described } = definition;
  const { request, receipt, explain, lookup, keyHeader, quoteKey, requestIdHeader, retryAfter, ...answers } = described;
  const { rejected, retryable, keySpent, replayed, processing, provesEffect, ...common } = answers;
  const rules: HttpRules = definition;
  const baseUrlOf = perTenant(`baseUrl of ${common.name}`, baseUrl, baseUrlSchema);
  // An unset environment variable is a mistake; leaving the field out is not.
  const credentialOf =
    'credential' in definition ? perTenant(`credential of ${common.name}`, credential, headerValue) : undefined;

  async function prepare(requester: Requester): Promise<HttpAccess> {
    const secret = (await credentialOf?.(requester)) ?? '';
    const all = await headers({ ...requester, credential: secret });
    // Headers count as secrets too, because one may hold the credential encoded, or a second credential.
    const sent = Object.entries(all).filter(([name, value]) => value && /auth|key|token|secret|cookie/i.test(name));
    const secrets = [secret, ...sent.map(([, value]) => String(value).replace(/^(Basic|Bearer) /i, ''))];
    return { baseUrl: await baseUrlOf(requester), headers: all, secrets, own: await prepareOwn?.(requester) };
  }

  function ownContext(context: RequestContext<HttpAccess>): RequestContext<Prepared> {
    const { operationId, tenant, actor, metadata, prepared } = context;
    return { operationId, tenant, actor, metadata, prepared: prepared.own as Prepared };
  }

  function build(input: z.output<Schema>, context: ExecuteContext<HttpAccess>): WireRequest {
    const { idempotencyKey, prepared } = context;
    const key = keyHeader ? { [keyHeader]: quoteKey ? `"${idempotencyKey}"` : idempotencyKey } : {};
    try {
      return encode(prepared.baseUrl, request(input, ownContext(context)), { ...prepared.headers, ...key });
    } catch (error) {
      throw new NoEffectError(redact(`The request could not be built: ${messageOf(error)}`, prepared.secrets));
    }
  }

  function reader(access: HttpAccess, signal: AbortSignal): HttpGet {
    return async (query, also = []) => {
      const reply = await send(encode(access.baseUrl, { ...query, method: 'GET' }, access.headers), signal);
      if ((isSuccess(reply) && reply.body !== undefined) || (also.includes(reply.status) && !reply.flaw)) return reply;
      throw failureOf(reply, rules, access.secrets);
    };
  }

  async function explanationOf(reply: HttpReply, access: HttpAccess): Promise<string | undefined> {
    try {
      return await explain?.(reply, reader(access, AbortSignal.timeout(EXPLAIN_WITHIN)));
    } catch {
      // The refusal stands, and must not turn into doubt for want of words.
      return undefined;
    }
  }

  const action = defineAction<Schema, Result, HttpAccess>({
    ...common,
    prepare,
    async execute(input, context) {
      const { signal, prepared } = context;
      const reply = await send(build(input, context), signal);
      const { secrets } = prepared;
      if (provesNoEffect(reply, rules)) throw failureOf(reply, rules, secrets, await explanationOf(reply, prepared));
      const made = receiptOf(reply, rules, () => receipt(reply.body, input, reply));
      if (!made) throw failureOf(reply, rules, secrets);
      return withReasonRedacted({ requestId: requestIdOf(reply, rules), ...made }, secrets);
    },
    lookup:
      lookup &&
      (async (input, context) => {
        const { objectId, firstSentAt, signal, prepared } = context;
        try {
          const since = new Date(+firstSentAt - CLOCK_SKEW);
          const answer = await lookup(input, {
            ...ownContext(context),
            since,
            objectId,
            get: reader(prepared, signal),
          });
          return answer.found ? withReasonRedacted(answer, prepared.secrets) : answer;
        } catch (error) {
          // Never a NoEffectError: a refused lookup says nothing about the write.
          const { name, requestId, retryAfter: wait } = Object(error) as Error & UncertainOptions;
          const why = name === 'ZodError' ? 'The answer has an unexpected shape' : messageOf(error);
          const message = redact(`The lookup did not finish. ${why}`, prepared.secrets);
          throw new UncertainError(message, { requestId, retryAfter: wait });
        }
      }),
  });

  const faults = [
    // Otherwise a resend would go out with no key, and make a second object.
    action.policy.contract.keyRetention > 0 && !keyHeader && 'keyHeader: is needed, because the contract has keys',
    // With no keys, nothing ties one attempt's refusal to another attempt.
    replayed && !keyHeader && 'replayed: needs keyHeader',
    typeof request !== 'function' && 'request: expected a function',
    typeof receipt !== 'function' && 'receipt: expected a function',
  ].filter(Boolean);
  if (faults.length > 0)
    throw new OncewardError('invalid_input', `Invalid action ${action.name}: ${faults.join('; ')}`);
  return action;
}

// The shapes of answers, for the OpenAPI document. `satisfies` keeps them in step with the client's types.
import { z } from 'zod';
import { NEEDS, type Inbox } from '../../queries/inbox';
import type { Listed } from '../../ledger/lists/listed';
import type { Explanation, Operation } from '../../queries/inspect';
import type { Page } from '../../queries/list';
import type { Overview } from '../../queries/overview';
import type { Related } from '../../queries/related';
import { outcomeSchema as outcome } from '../../commands/answer';
import type { KeptRequest } from '../../domain/ending/evidence';
import { OPERATION_COMMANDS } from '../../domain/operation/allowed';
import { DECISIONS } from '../../domain/operation/events';
import { STATUSES } from '../../domain/operation/outcome';
import { PROBLEM_CODES } from '../problem';

export const time = z.number().describe("Milliseconds since 1970, on the ledger's clock");

export { outcome };

const listed = outcome.extend({
  tenant: z.string(),
  action: z.string(),
  createdAt: time,
  updatedAt: time,
  waitingSince: time.optional(),
}) satisfies z.ZodType<Listed>;

const row = listed.extend({
  erased: z.boolean(),
  target: z.string().optional().describe('Cut at 200 characters'),
  preview: z.string().optional().describe('The start of the payload, on one line'),
  cursor: z.string().describe('Its place in the list'),
});

const cursor = z.string().optional().describe('Present when there is more');
const incomplete = z.literal(true).optional().describe('The index is still being built, so some may be missing');

const noSuch = z.enum(['tenant', 'action']).optional().describe('The part of the filter that no operation has');

export const page = z.object({ operations: z.array(row), cursor, incomplete, noSuch }) satisfies z.ZodType<Page>;

const others = z.object({ operations: z.array(row), more: z.boolean() });

export const related = z.object({ target: others, conversation: others }) satisfies z.ZodType<Related>;

const need = z.enum(NEEDS);
const basis = z.string().describe('Names the state that this was read from. Give it to a command as `basedOn`');

export const inbox = z.object({
  operations: z.array(row.extend({ need, waitingSince: time, basis: basis.optional() })),
  cursor,
  matching: z.int().describe('How many match the filter, on all pages'),
  total: z.int().describe('Like `totals` and `oldestSince`, it is narrowed by the tenant alone'),
  totals: z.array(z.object({ need, action: z.string(), count: z.int(), oldestSince: time })),
  oldestSince: time.optional(),
  now: time,
  noSuch,
}) satisfies z.ZodType<Inbox>;

const settled = z.object({ count: z.int(), meanTime: z.number().optional().describe('Milliseconds in doubt') });
const figures = z.object({
  operations: z.int(),
  stopped: z.object({ agent_loop: z.int(), replay: z.int(), delivery: z.int() }),
  settled: z.object({ withoutPerson: settled, withPerson: settled }),
});
const period = z.object({ total: figures, buckets: z.array(figures.extend({ from: time })) });

export const overview = z.object({
  day: period,
  week: period,
  openDoubts: z.int().describe('How many operations are `unknown` now'),
  now: time,
  incomplete,
  noSuch,
}) satisfies z.ZodType<Overview>;

const anyObject = z.record(z.string(), z.unknown());

export const actor = z.union([z.string(), anyObject]);

export const operation = listed.extend({
  generation: z.int(),
  erased: z.boolean(),
  key: z.string().optional(),
  target: z.string().optional(),
  actor: actor.optional(),
  toolCallId: z.string().optional(),
  metadata: anyObject.optional(),
  input: z.unknown().optional().describe('The arguments as given'),
  payload: z.unknown().optional().describe('The arguments as parsed: what is sent'),
  after: z.array(z.string()).optional(),
  follows: z.string().optional(),
  conversationId: z.string().optional(),
  link: z.object({ url: z.string(), provider: z.string().optional() }).optional().describe("The provider's own page"),
}) satisfies z.ZodType<Operation>;

export const request = z.object({
  method: z.string(),
  host: z.string(),
  status: z.int().optional().describe('Missing if no answer came'),
  requestId: z.string().optional().describe("The provider's ID for the request"),
  stopped: z.literal(true).optional().describe('It repeated an unsure write, and was failed before it left'),
}) satisfies z.ZodType<KeptRequest>;

const event = z.looseObject({
  type: z.string(),
  seq: z.int(),
  at: time,
  requests: z.array(request).optional().describe("With an attempt's answer: the HTTP writes that it was seen to make"),
});

export const events = z.object({ events: z.array(event) });

export const explanation = z.object({
  findings: z.array(
    z.object({
      layer: z.enum(['transport', 'agent_loop', 'delivery', 'replay']),
      summary: z.string(),
      next: z.string(),
      attempt: z.int().optional(),
      toolCallIds: z.array(z.string()).optional(),
    }),
  ),
  evidence: z.array(
    z.object({
      kind: z.enum(['repeat', 'conflict', 'held', 'fence_lost']),
      ref: z.string(),
      count: z.int(),
      firstAt: time,
      lastAt: time,
    }),
  ),
  now: time,
  keyWindow: z.object({ from: time, until: time }).optional(),
  noWorker: z.literal(true).optional().describe('A retry would wait for a worker that has its action'),
  basis,
  mayLandUntil: time.optional().describe('`not_executed` and `resend` are refused before then'),
  allowed: z.array(z.enum(OPERATION_COMMANDS)).describe('The commands that would record something now'),
  refused: z.partialRecord(z.enum(OPERATION_COMMANDS), z.string()).describe('Each of the others, with the reason'),
  flagNumber: z.int().optional().describe('Names the flag that is up, for `clear-flag`'),
  refusedDecisions: z.partialRecord(z.enum(DECISIONS), z.string()),
}) satisfies z.ZodType<Explanation>;

const state = outcome.pick({ operationId: true, status: true, effect: true });

export const turnResult = outcome.partial().extend({
  status: z.enum([...STATUSES, 'refused']),
  effect: outcome.shape.effect,
  message: z.string().describe('Tells the model what is true and what to do'),
  reason: z.enum(['invalid_input', 'not_authorized', 'conflict', 'held', 'skipped']).optional(),
  earlier: outcome
    .pick({
      operationId: true,
      status: true,
      effect: true,
      objectId: true,
      result: true,
      caveat: true,
      error: true,
      waiting: true,
      callerOnly: true,
    })
    .extend({ sent: z.unknown().optional() })
    .optional(),
  alsoEarlier: z.array(state).optional(),
  again: z
    .string()
    .optional()
    .describe('With `held`: an offer. Send it back as `again` to have the call run after all'),
});

export const permission = z.discriminatedUnion('send', [
  z.object({
    send: z.literal(true),
    idempotencyKey: z.string().describe('Pass it to the provider'),
    operationId: z.string(),
    timeLeft: z.int().describe('Milliseconds, counted from when you asked. Do not send after them'),
  }),
  turnResult.extend({ send: z.literal(false) }),
]);

export const action = z.object({
  name: z.string(),
  description: z.string().optional(),
  inputSchema: anyObject,
  outputSchema: anyObject.optional(),
});

export const problem = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  code: z.enum(PROBLEM_CODES),
  operationId: z.string().optional().describe('With `conflict`: the operation that stands in the way'),
  earlier: state.optional().describe('With a refusal: what this caller made before, with the same arguments'),
});

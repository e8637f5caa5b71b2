// The shape of the report of observing, for the OpenAPI document.
import { z } from 'zod';
import { STOPS } from '../../ledger/lists/observed/calls';
import { ADVICE_KINDS } from '../../queries/observed/advice';
import type { Observed } from '../../queries/observed/report';
import { actor, request, time } from './answers';

const figures = z.object({
  calls: z.int(),
  succeeded: z.int(),
  errors: z.int(),
  inDoubt: z.int().describe('They may have taken effect, or not'),
  running: z.int(),
  stopped: z.int().describe('The guard would not have run them'),
  repeats: z.int().describe('Of those stopped: answered as an identical call was'),
  passable: z.int().describe('Of those stopped: they would have run if the model had made them once more'),
  paged: z.int().describe('A person would have been asked whether they happened'),
  resends: z.int().describe('Requests that an HTTP client sent again by itself'),
  dropped: z.int().describe('Calls that ran but were not recorded'),
});

const call = z.object({
  id: z.string(),
  tool: z.string(),
  at: time,
  status: z.enum(['pending', 'succeeded', 'errored', 'failed', 'unknown']).describe('How it really ended'),
  ending: z.string(),
  requests: z.array(request).optional(),
  toolCallId: z.string().optional(),
  erased: z.boolean(),
  conversationId: z.string().optional(),
  requestId: z.string().optional(),
  actor: actor.optional(),
  input: z.unknown().optional(),
  inputStart: z.string().optional().describe('In place of a long input: the start of its JSON'),
  inputLength: z.int().optional(),
});

const finding = z.object({
  tenant: z.string(),
  call,
  headline: z.string(),
  why: z.string(),
  told: z.string().describe('What the model would have been told, in short'),
  stopped: z.enum(STOPS).optional().describe('Absent if the call would have run'),
  inWay: call.optional(),
  differsIn: z.array(z.string()).optional(),
  paged: z.boolean(),
  resends: z.int(),
});

export const observed = z.object({
  summary: z.array(z.string()),
  total: figures,
  advice: z.array(
    z.object({ kind: z.enum(ADVICE_KINDS), tools: z.array(z.string()), message: z.string(), code: z.string() }),
  ),
  tools: z.array(
    figures.extend({
      tool: z.string(),
      findings: z.array(finding),
      moreFindings: z.int(),
      cursor: z.string().optional().describe('Present when there is more. Pass it with `tool`'),
    }),
  ),
  moreTools: z.int().describe('How many tools the `limit` left out'),
  firstAt: time.optional(),
  lastAt: time.optional(),
}) satisfies z.ZodType<Observed>;

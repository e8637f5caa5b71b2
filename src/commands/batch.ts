import pLimit from 'p-limit';
import { z } from 'zod';
import type { Context } from '../engine/context';
import { filterFields } from '../queries/list';
import { messageOf, OncewardError, type ErrorCode } from '../domain/errors';
import { operationId } from '../domain/fields';
import { answerSchema, CHANGES, count, NOTHING_RECORDED, type Answer, type Change } from './answer';
import { approve } from './approve';
import { deny } from './deny';
import { recheck } from './recheck';
import { basedOn, reviewSchema } from './request';
import { defineCommand, runCommand, type CommandSpec } from './command';

export const BATCH_LIMIT = 500;

/** This can be high, because each command mostly waits for Temporal and holds no database connection meanwhile. */
const CONCURRENCY = 20;

/** Not `reconcile`: each decision rests on a look at the provider's records for that one operation. */
const COMMANDS = { approve, deny, recheck };

export interface BatchRequest {
  /** What to do with each operation. */
  command: keyof typeof COMMANDS;
  /** The operations to give the command to, 500 at most. */
  operationIds: string[];
  /** Limits the batch to this tenant: an operation of any other is `not_found`. The default is all tenants. */
  tenant?: string;
  /** Who is doing this, for the timelines. */
  by: string;
  /** Why, for the timelines. Only `approve` and `deny` record it. */
  reason?: string;
  /** Each operation's `basis` from `explain`, with commas between. Nothing is recorded for one that has changed since. */
  basedOn?: string;
}

export interface BatchResult extends Omit<Answer, 'change'> {
  operationId: string;
  /** `unknown` if the ledger did not answer. The command is safe to give again. */
  change: Change | 'unknown';
  /** What the command would have thrown if it had been given alone. */
  error?: ErrorCode;
}

export interface Batched extends Answer {
  /** One for each operation, in the order given. */
  results: BatchResult[];
}

const schema = z.strictObject({
  command: z.enum(['approve', 'deny', 'recheck']).describe('What to do with each'),
  operationIds: z
    .array(operationId)
    .min(1, 'must name at least one operation')
    .max(BATCH_LIMIT, `must be ${BATCH_LIMIT} or fewer`),
  tenant: filterFields.tenant,
  by: reviewSchema.shape.by,
  reason: reviewSchema.shape.reason,
  basedOn: basedOn.describe("Each operation's basis from `explain`, with commas between"),
});

type Request = z.output<typeof schema>;

export const batch = defineCommand({
  name: 'batch',
  summary: `Approve, deny or recheck up to ${BATCH_LIMIT} operations, each with its own result`,
  role: 'operator',
  schema,
  arguments: ['command', 'operationIds'],
  usesTemporal: true,
  answer: answerSchema.extend({
    results: z.array(
      answerSchema.extend({
        operationId: z.string(),
        change: z.enum([...CHANGES, 'unknown']),
        error: (z.string() as z.ZodType<ErrorCode>).optional(),
      }),
    ),
  }),
  async run(context, request): Promise<Batched> {
    const limit = pLimit(CONCURRENCY);
    const results = await Promise.all(
      [...new Set(request.operationIds)].map((id) =>
        limit(() => giveOne(context, request, id)).catch((error: unknown) => toFailure(context, id, error)),
      ),
    );
    return { results, ...sumUp(request.command, results) };
  },
});

async function giveOne(context: Context, request: Request, operationId: string): Promise<BatchResult> {
  const { command, tenant, by, reason, basedOn } = request;
  const row = await context.ledger.read.byId(operationId);
  if (!row || (tenant !== undefined && row.tenant !== tenant)) {
    throw new OncewardError('not_found', `${NOTHING_RECORDED} There is no such operation.`);
  }
  const spec: CommandSpec = COMMANDS[command];
  const fields = { tenant: row.tenant, operationId, by, basedOn, ...(spec.schema.shape.reason && { reason }) };
  const { change, message, attention } = await runCommand(context, spec, fields);
  return { operationId, change, message, attention };
}

function toFailure({ logger }: Context, operationId: string, error: unknown): BatchResult {
  if (error instanceof OncewardError && error.code !== 'unavailable') {
    return { operationId, change: 'none', message: error.message, attention: true, error: error.code };
  }
  // The cause goes to the log alone, since it can name hosts and users.
  logger.warn({ operationId, error: messageOf(error) }, 'A command in a batch got no answer');
  const message = 'The ledger did not answer, so it may or may not have been recorded. It is safe to try again.';
  return { operationId, change: 'unknown', message, attention: true, error: 'unavailable' };
}

const NOUNS: Record<Request['command'], string> = { approve: 'approval', deny: 'denial', recheck: 'recheck' };

function sumUp(command: Request['command'], results: BatchResult[]): Answer {
  const having = (change: BatchResult['change']): number => results.filter((result) => result.change === change).length;
  const done = having('recorded') + having('repeated');
  const sentences: string[] = [];
  if (done > 0) sentences.push(`Your ${NOUNS[command]} is recorded for ${count(done, 'operation')}.`);
  if (having('none') > 0) sentences.push(`Nothing was recorded for ${count(having('none'), 'operation')}.`);
  if (having('unknown') > 0) sentences.push(`The ledger did not answer for ${count(having('unknown'), 'operation')}.`);
  return {
    change: CHANGES.find((change) => having(change) > 0) ?? 'none',
    message: sentences.join(' '),
    attention: done < results.length || results.some(({ attention }) => attention),
  };
}

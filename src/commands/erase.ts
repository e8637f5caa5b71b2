import { z } from 'zod';
import { find, type Context, type OperationRef } from '../engine/context';
import { eraseOrSchedule, type ErasureReport } from '../engine/erasure';
import { observerOf } from '../engine/observing/observer';
import { operationId, typedName } from '../domain/fields';
import { STATUSES } from '../domain/operation/outcome';
import { subjectsToErase } from '../domain/subject';
import { generationsOf, operationsOf } from '../ledger/erasure/erase';
import { eraseObservations } from '../ledger/erasure/observations';
import { answerSchema, count, type Answer } from './answer';
import { defineCommand } from './command';

/** An operation with all of its generations, or every operation that named the subject. */
export type EraseRequest = OperationRef | { tenant: string; subject: string };

export type Erased = ErasureReport & Answer;

export const erasedSchema = answerSchema.extend({
  erased: z.int(),
  left: z.array(
    z.object({
      tenant: z.string(),
      operationId: z.string(),
      status: z.enum(STATUSES),
      why: z.enum(['open', 'flagged', 'undelivered_hook']),
      scheduled: z.boolean().describe('It will be erased as soon as `why` no longer holds'),
    }),
  ),
});

const schema = z
  .strictObject({
    tenant: typedName.describe("The operation's or the subject's tenant"),
    operationId: operationId.optional(),
    subject: typedName
      .optional()
      .describe(
        "Every operation that named this subject, or has this address or phone number in a wrapped tool's input",
      ),
  })
  .refine(({ operationId, subject }) => !operationId !== !subject, 'must name either an operation or a subject');

export const erase = defineCommand({
  name: 'erase',
  summary: "Remove an operation's or a subject's personal data, for good",
  role: 'operator',
  schema,
  arguments: ['operationId'],
  answer: erasedSchema,
  async run(context, named): Promise<Erased> {
    const report: ErasureReport = { erased: 0, left: [] };
    const first = new Set(await operationsNamed(context, named));
    await eraseOrSchedule(context, [...first], report);
    // A retry that ran just before the erasure may have copied a request into a new operation, so look once more.
    const successors = (await operationsNamed(context, named)).filter((id) => !first.has(id));
    await eraseOrSchedule(context, successors, report);
    const observations = await eraseObserved(context, named);
    const counts = { erased: report.erased, left: report.left.length, observations };
    context.logger.info({ tenant: named.tenant, ...counts }, 'erased');

    const answer = { ...report, attention: report.left.length > 0 };
    if (report.erased + report.left.length + observations > 0) {
      return { ...answer, change: 'recorded', message: sumUp(report, observations) };
    }
    if (named.operationId) return { ...answer, change: 'repeated', message: 'It was erased before.' };
    const why = 'No operation with data names this subject. Letter case counts, except in an email address.';
    return { ...answer, change: 'none', message: `Nothing was erased. ${why}` };
  },
});

async function operationsNamed(context: Context, named: z.output<typeof schema>): Promise<string[]> {
  const { database } = context.ledger;
  const { tenant, operationId = '', subject } = named;
  if (subject) return operationsOf(database, hashesOf(context, tenant, subject));
  const { intent } = await find(context, { tenant, operationId });
  return generationsOf(database, intent);
}

async function eraseObserved(context: Context, { tenant, subject }: z.output<typeof schema>): Promise<number> {
  if (!subject) return 0;
  // So that the answer counts this process's own. Those that others have yet to store are erased as they arrive.
  await observerOf(context)?.flush();
  return eraseObservations(context.ledger.database, hashesOf(context, tenant, subject));
}

function hashesOf({ ledger }: Context, tenant: string, subject: string): string[] {
  return subjectsToErase(subject).map((spelling) => ledger.identity.name('subject', tenant, spelling));
}

export function sumUp({ erased, left }: ErasureReport, observations: number): string {
  const observed = observations > 0 ? ` and ${count(observations, 'observation')}` : '';
  const sentences = [`Erased ${count(erased, 'operation')}${observed}.`];
  const scheduled = left.filter((operation) => operation.scheduled).length;
  if (left.length > 0) sentences.push(`Left ${count(left.length, 'operation')} whose data is still needed.`);
  if (scheduled > 0)
    sentences.push(`${count(scheduled, 'operation')} will be erased as soon as that ends. You need not ask again.`);
  return sentences.join(' ');
}

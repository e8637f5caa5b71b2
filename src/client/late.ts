// Word from a provider that comes outside any attempt, such as a webhook.
import { z } from 'zod';
import { toReportedSuccess } from '../domain/action/receipt';
import { parse } from '../domain/errors';
import { objectId, typedName } from '../domain/fields';
import type { Context, OperationRef } from './context';
import { refSchema } from './inspect';
import { actionOf, intervene, type Intervention } from './intervene';

export interface ConfirmRequest extends OperationRef {
  objectId: string;
  result?: unknown;
  /** Where the word came from, such as `stripe-webhook`. */
  source: string;
}

export const confirmSchema = refSchema.extend({ objectId, result: z.unknown().optional(), source: typedName });

export async function confirm(context: Context, request: ConfirmRequest): Promise<Intervention> {
  const { tenant, operationId, source, ...receipt } = parse(confirmSchema, request, 'request');
  const ref = { tenant, operationId };
  const success = await toReportedSuccess(receipt, await actionOf(context, ref));
  return intervene(context, ref, { type: 'confirm', source, success });
}

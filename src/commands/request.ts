import { z } from 'zod';
import type { OperationRef } from '../engine/context';
import { refSchema } from '../queries/inspect';
import { duration, type Duration } from '../domain/duration';
import { OncewardError } from '../domain/errors';
import { author, reason } from '../domain/fields';

export const wait = duration.optional().describe('How long to wait until it is closed or needs a person');

export const basedOn = z
  .string()
  .trim()
  .max(20_000)
  .regex(/^[\da-f]{12}(,[\da-f]{12})*$/, 'must be a basis that `explain` gave')
  .optional()
  .describe('The basis that `explain` gave. If the operation has changed since, nothing is recorded');

export interface BasedOn {
  /** The `basis` from `explain`. If the operation has changed since, the command is refused with `conflict`. */
  basedOn?: string;
}

/** What `approve` and `deny` take. */
export interface ReviewRequest extends OperationRef, BasedOn {
  /** Who is doing this, for the timeline. */
  by: string;
  /** Why, for the timeline. */
  reason?: string;
  /** How long to wait until it is closed or needs a person. The default is not to wait. */
  wait?: Duration;
}

export const reviewSchema = refSchema.extend({
  by: author,
  reason: reason.optional().describe('Why, for the timeline'),
  basedOn,
  wait,
});

const KINDS: Record<string, string> = {
  string: 'text',
  int: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
};

/** For the fields whose names are not what a person would call them. */
const LABELS: Record<string, string> = {
  basedOn: 'state that you saw (basedOn)',
  by: 'author (by)',
  flagNumber: 'flag number',
  objectId: 'object ID',
  olderThan: 'age (olderThan)',
  operationId: 'operation ID',
  operationIds: 'operation IDs',
};

/** Replaces zod's default messages. A message that is written in a schema still takes precedence. */
function plainMessage(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return 'is missing';
  switch (issue.code) {
    case 'invalid_type':
      return `must be ${KINDS[issue.expected] ?? issue.expected}`;
    case 'invalid_value':
      return `must be one of ${issue.values.join(', ')}`;
    case 'too_big':
      return `must be ${issue.maximum.toLocaleString('en')} ${issue.origin === 'string' ? 'characters or fewer' : 'or less'}`;
    case 'too_small':
      return issue.origin === 'string' ? 'must not be empty' : `must be ${issue.minimum} or more`;
    case 'unrecognized_keys':
      return `must not have ${issue.keys.join(' or ')}`;
    default:
      return undefined;
  }
}

function toSentence({ path, message }: z.core.$ZodIssue): string {
  const name = String(path[0] ?? 'request');
  const field = LABELS[name] ?? name;
  const fault = /^(must|is) /.test(message) ? message : `is wrong: ${message}`;
  return `The ${field} ${fault.slice(0, 300)}.`;
}

/** Parses a command's request, or throws `invalid_input` in sentences that a person can act on. */
export function readRequest<Schema extends z.ZodType>(schema: Schema, request: unknown): z.output<Schema> {
  const parsed = schema.safeParse(request, { error: plainMessage });
  if (parsed.success) return parsed.data;
  throw new OncewardError('invalid_input', parsed.error.issues.slice(0, 5).map(toSentence).join(' '));
}

// What our own MCP server and the proxy share: whose call it is, and how it is answered.
import { createHash } from 'node:crypto';
import type { ElicitRequestFormParams } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { LONGEST_TIMER, duration } from '../../domain/duration';
import { name } from '../../domain/fields';
import { canonicalSubject } from '../../domain/subject';
import type { TurnResult } from '../answers/results';
import type { TurnOptions } from '../turns/turn';

/** How much longer than `wait` a slow ledger may keep a call. */
const LEDGER_PATIENCE = 10_000;

export const settingsSchema = z.object({ tenant: name, credential: z.string().min(1), wait: duration.prefault('20s') });

/** Hosts often number their requests and their users. */
const numberAsText = (value: unknown): unknown => (Number.isSafeInteger(value) ? String(value) : value);
const hostId = z.preprocess(numberAsText, name.nullish());
const subject = z.preprocess(numberAsText, z.string().trim().overwrite(canonicalSubject).pipe(name));
const subjectOrList = z.preprocess((value) => [value ?? []].flat(), z.array(subject).max(100));

/** What a host, and never its model, may say about a call. */
export const metaSchema = z.object({
  'onceward/requestId': hostId.optional(),
  'onceward/conversationId': hostId.optional(),
  'onceward/toolCallId': z.unknown().optional(),
  'onceward/subjects': subjectOrList.optional(),
});

export type Meta = z.output<typeof metaSchema>;

/** Hosts number their requests independently, so one host's IDs must not meet another's. */
export function scoped(scope: string, id: string | null = null): string {
  return `mcp:${createHash('sha256')
    .update(JSON.stringify([scope, id]))
    .digest('hex')}`;
}

/** The host's own IDs, by which support searches and a hook finds the chat. */
export function hostIds(meta: Meta): TurnOptions['knownAs'] {
  return { conversationId: meta['onceward/conversationId'], requestId: meta['onceward/requestId'] };
}

/** A host that times out tells its model to try again, so a call that hangs is answered before that. */
export function answerInTime<Answer>(wait: number, running: Promise<Answer>, late: () => Answer): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(late()), Math.min(wait + LEDGER_PATIENCE, LONGEST_TIMER));
    void running.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** A form with one question. It has no default, so that a host which accepts forms by itself has not answered. */
export function yesOrNo(message: string, title: string): ElicitRequestFormParams {
  const answer = { type: 'string' as const, title, enum: ['yes', 'no'] };
  return { message, requestedSchema: { type: 'object', properties: { answer }, required: ['answer'] } };
}

/** What the user said to such a form. `declined` is what it means to turn the form down. */
export function saidIn(reply: unknown, declined?: 'no'): 'yes' | 'no' | undefined {
  const { action, content } = Object(reply) as { action?: string; content?: { answer?: unknown } };
  if (action === 'decline') return declined;
  const said = action === 'accept' ? content?.answer : undefined;
  return said === 'yes' || said === 'no' ? said : undefined;
}

/** Whether a host with these capabilities shows forms. One that names no mode does. */
export function showsForms(capabilities: unknown): boolean {
  const { elicitation } = Object(capabilities) as { elicitation?: { form?: unknown; url?: unknown } };
  return Boolean(elicitation) && (elicitation?.form !== undefined || elicitation?.url === undefined);
}

/** Hosts answer an error with "try again", so nothing that may have happened, or that met such a call, is one. */
export function isError(answer: TurnResult): boolean {
  return answer.status === 'failed' || answer.status === 'errored' || (answer.status === 'refused' && !answer.earlier);
}

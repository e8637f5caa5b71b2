// Where an MCP call becomes a turn, whatever serves it: whose call it is, how the user is asked, and how it is answered.
// It loads neither of the MCP SDKs.
import { createHash } from 'node:crypto';
import type { ElicitRequestFormParams as Form, InputRequiredResult } from '@modelcontextprotocol/server';
import { z } from 'zod';
import type { Actor } from '../../domain/action/definition';
import { LONGEST_TIMER, duration, type Duration } from '../../domain/duration';
import { invalid, parse } from '../../domain/errors';
import { name } from '../../domain/fields';
import { canonicalSubject } from '../../domain/subject';
import { TIMED_OUT, within } from '../../engine/deadline';
import { misnamed } from '../answers/refusals';
import type { Refusal } from '../answers/results';
import type { TurnOptions } from '../turns/turn';

export interface GateOptions {
  tenant: string;
  actor?: Actor;
  /** A stable name for the caller, not its secret. Calls under one name are one conversation, across restarts. */
  credential: string;
  /** How long a call waits before it answers `pending`. 20 seconds: MCP clients give up at 60. */
  wait?: Duration;
}

/** What a host, and never its model, says about a call. */
export interface HostCall {
  conversationId: string;
  /** The host's own IDs, by which support searches and a hook finds the chat. */
  knownAs: { conversationId?: string; requestId?: string };
  toolCallId?: string;
  subjects?: string[];
  showsForms?: boolean;
  /** The user's reply, if the call is made again with one. */
  reply?: unknown;
}

/** How much longer than `wait` a slow ledger may keep a call. */
const LEDGER_PATIENCE = 10_000;

/** The field of a kept result that holds its exact text. */
export const EXACT_TEXT = 'onceward/text';

const optionsSchema = z.object({
  tenant: name,
  actor: z.union([name, z.record(z.string(), z.unknown())]).optional(),
  credential: z.string().min(1),
  wait: duration.prefault('20s'),
});

/** Hosts often number their requests and their users. */
const numberAsText = (value: unknown): unknown => (Number.isSafeInteger(value) ? String(value) : (value ?? undefined));
const hostId = z.preprocess(numberAsText, name.optional());
const subject = z.preprocess(numberAsText, z.string().trim().overwrite(canonicalSubject).pipe(name));
const subjectOrList = z.preprocess((value) => [value ?? []].flat(), z.array(subject).max(100));

const metaSchema = z.object({
  'onceward/requestId': hostId.optional(),
  'onceward/conversationId': hostId.optional(),
  'onceward/toolCallId': z.custom<string>().optional(),
  'onceward/subjects': subjectOrList.optional(),
  'io.modelcontextprotocol/clientCapabilities': z.unknown().optional(),
});

/** One caller's way in. */
export class Gate {
  readonly wait: number;
  readonly #caller: Pick<TurnOptions, 'tenant' | 'actor'>;
  readonly #credential: string;

  /** Throws `invalid_input` for a bad setting. */
  constructor(options: GateOptions) {
    const { wait, credential, ...caller } = parse(optionsSchema, options, 'MCP settings');
    this.wait = wait;
    this.#caller = caller;
    this.#credential = credential;
  }

  get tenant(): string {
    return this.#caller.tenant;
  }

  /** `capabilities` are those of the host's handshake, if it made one. */
  read(params: { _meta?: unknown; inputResponses?: unknown }, capabilities?: unknown): HostCall | Refusal {
    const { data: meta, error } = metaSchema.safeParse(params._meta ?? {});
    if (error) return misnamed(invalid('_meta', error).message);
    return {
      conversationId: scoped(this.#credential, meta['onceward/conversationId']),
      knownAs: { conversationId: meta['onceward/conversationId'], requestId: meta['onceward/requestId'] },
      toolCallId: meta['onceward/toolCallId'],
      subjects: meta['onceward/subjects'],
      showsForms: showsForms(meta['io.modelcontextprotocol/clientCapabilities'] ?? capabilities),
      reply: Object(params.inputResponses).onceward,
    };
  }

  /** Every turn leaves a row in the ledger, so all work that writes nothing shares the one with no `request`. */
  turnOptions({ conversationId, knownAs }: HostCall, request?: string): TurnOptions {
    return { ...this.#caller, conversationId, requestId: scoped(conversationId, request), knownAs };
  }

  /** A host that times out tells its model to try again, so a call that hangs is answered before that. */
  async answerInTime<Answer>(running: Promise<Answer>, late: () => Answer, wait = this.wait): Promise<Answer> {
    const answer = await within(Math.min(wait + LEDGER_PATIENCE, LONGEST_TIMER), () => running);
    return answer === TIMED_OUT ? late() : answer;
  }
}

/** What `Gate.read` refuses a call for, without the words for its model. */
export function problemWithMeta(params: { _meta?: unknown }): string | undefined {
  const { error } = metaSchema.safeParse(params._meta ?? {});
  return error && invalid('_meta', error).message;
}

/** Hosts number their requests independently, so one host's IDs must not meet another's. */
export function scoped(scope: string, id: string | null = null): string {
  const text = JSON.stringify([scope, id]);
  return `mcp:${createHash('sha256').update(text).digest('hex')}`;
}

/** A host that names no mode shows forms. */
function showsForms(capabilities: unknown): boolean {
  const { elicitation } = Object(capabilities) as { elicitation?: { form?: unknown; url?: unknown } };
  return Boolean(elicitation) && (elicitation?.form !== undefined || elicitation?.url === undefined);
}

/** A form with one question. It has no default, so that a host which accepts forms by itself has not answered. */
export function yesOrNo(message: string, title: string): Form {
  const answer = { type: 'string' as const, title, enum: ['yes', 'no'] };
  return { message, requestedSchema: { type: 'object', properties: { answer }, required: ['answer'] } };
}

/** A question as a call's result. The host makes the call again, with `requestState` and the user's reply. */
export function askByResult(form: Form, requestState: string): InputRequiredResult {
  const onceward = { method: 'elicitation/create' as const, params: { ...form, mode: 'form' as const } };
  return { resultType: 'input_required', inputRequests: { onceward }, requestState };
}

/** An answer as JSON for a model, which needs no second copy of a result. */
export function textBlock(answer: object): { type: 'text'; text: string } {
  return {
    type: 'text',
    text: JSON.stringify(answer, (key, value: unknown) => (key === EXACT_TEXT ? undefined : value)),
  };
}

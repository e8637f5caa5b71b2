import { randomUUID } from 'node:crypto';
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type JSONRPCRequest,
  type Tool,
} from '@modelcontextprotocol/client';
import { invalid, messageOf } from '../../../domain/errors';
import { answerInTime, metaSchema, showsForms } from '../calls';
import { misnamed } from '../../answers/refusals';
import type { TurnResult } from '../../answers/results';
import { notRun } from '../../answers/outcomes';
import type { ProtectedTool } from '../../tools/rules';
import type { Catalog } from './catalog';
import { dropOldest } from './drop-oldest';
import { hasEnvelope } from './envelope';
import { checkEnvironment } from './environment';
import type { Errors } from './offers';
import type { Peer } from './peer';
import { applyReply, formFor, questionFor, type Question } from './questions';
import { keptResult, reachesModel, replyFor, type Reply } from './replies';
import type { Request, Requests } from './requests';
import { Write, type WriteOptions } from './write';

/** A `tools/call` from the host. */
export interface HostCall {
  /** The request without its method and parameters. A reply is made from it, so that its ID is spelt as it came. */
  frame: Pick<JSONRPCRequest, 'jsonrpc' | 'id'>;
  params: WriteOptions['params'];
  listed?: Tool;
  /** The value of the offer that it takes. */
  again?: string;
  /** The host has cancelled it, or gone. */
  signal: AbortSignal;
}

interface Parts extends Pick<WriteOptions, 'server' | 'tasks' | 'declines' | 'redact' | 'wait'> {
  host: Peer;
  catalog: Catalog;
  requests: Requests;
  errors: Errors;
}

/** A question that went to the host as a result. The host makes the call again with the user's reply. */
interface Asked {
  question: Question;
  params: HostCall['params'];
}

/** How many open questions, and how many owed results, are remembered. The calls that would take them may never come. */
const MOST_KEPT = 100;

/** Answers the host's calls of writes. */
export class Writes {
  /** What the host said in its handshake. */
  capabilities?: ClientCapabilities;
  /** The progress tokens of calls that were answered while the server was still at work. The host has forgotten them. */
  readonly staleProgressTokens = new Set<unknown>();
  readonly #parts: Parts;
  readonly #asked = new Map<unknown, Asked>();
  /** Operations whose result the host has yet to get. The next call wants that result, and not a second one. */
  readonly #owed = new Set<string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Resolves once the host has its answer and the server has given its own. It never rejects. */
  async serve(call: HostCall): Promise<void> {
    const { wait, catalog, requests, errors } = this.#parts;
    const {
      frame: { id },
      listed,
      signal,
    } = call;
    const meta = metaSchema.safeParse(call.params._meta ?? {});
    if (!meta.success) return this.#refuse(call, invalid('_meta', meta.error).message);
    let tool: ProtectedTool;
    try {
      tool = catalog.protect(call.params.name);
    } catch (error) {
      return this.#refuse(call, messageOf(error));
    }

    const asked = this.#takeAsked(call);
    const params = asked ? { ...asked.params, _meta: call.params._meta } : call.params;
    const subjects = meta.data['onceward/subjects'];
    const toolCallId = meta.data['onceward/toolCallId'] as string | undefined;
    const proxy = { outdated: errors.outdated, again: call.again };
    const write = new Write({ ...this.#parts, params, listed, tool, subjects, toolCallId, proxy, signal });

    const onSuccess = errors.noteWrite(params);

    let request: Request | undefined;
    const check = async (answer: TurnResult): Promise<TurnResult> =>
      request && !write.wasSent ? checkEnvironment(answer, tool.action.name, request) : answer;
    const inTime = (running: Promise<TurnResult>): Promise<TurnResult> =>
      answerInTime(wait, running.then(check), () => write.giveUp());
    const run = (joined: Request): Promise<TurnResult> => {
      request = joined;
      const reply = Object(call.params.inputResponses).onceward;
      return asked ? applyReply(asked.question, reply, write, joined) : write.run(joined);
    };
    let answer = await inTime(requests.join(id, params.name, meta.data).then(run, () => notRun()));

    const question = !asked && !signal.aborted && this.#questionFor(call, answer, write);
    if (question && request) {
      // The user may take minutes, and calls that arrive meanwhile are not of this request.
      requests.leave(id);
      const form = formFor(question, params.name, write.input);
      if (hasEnvelope(params)) return this.#askByResult(call, question, form);
      const response = await this.#parts.host.request('elicitation/create', form, { signal }).catch(() => undefined);
      answer = await inTime(applyReply(question, response && 'result' in response && response.result, write, request));
    }

    requests.leave(id);
    this.#noteOwed(answer, signal.aborted);
    if (answer.status === 'succeeded' && !answer.repeat) onSuccess();
    const reply = replyFor(params, listed, answer, write);
    const sent = this.#reply(call, reply);
    if (request && !signal.aborted && reachesModel(reply)) {
      errors.noteDelivered(params, answer);
      requests.deliver(id, request, answer, sent);
    }

    const token = params._meta?.progressToken;
    if (token !== undefined) this.staleProgressTokens.add(token);
    await write.atServer;
    this.staleProgressTokens.delete(token);
  }

  #questionFor({ params }: HostCall, answer: TurnResult, write: Write): Question | undefined {
    const stated = params._meta?.[CLIENT_CAPABILITIES_META_KEY];
    if (!showsForms(stated ?? this.capabilities) || write.wasSent) return undefined;
    const question = questionFor(answer, write.input);
    const wantsItsResult = question && this.#owed.has(question.about.operationId) && keptResult(answer, write.input);
    return wantsItsResult ? undefined : question;
  }

  #noteOwed(answer: TurnResult, isLost: boolean): void {
    const outcome = answer.status === 'refused' ? answer.earlier : answer;
    if (outcome?.operationId === undefined) return;
    const isRunning = outcome.status === 'pending' || outcome.status === 'processing';
    if (isRunning || (isLost && outcome === answer)) this.#owed.add(outcome.operationId);
    else if (!isLost) this.#owed.delete(outcome.operationId);
    dropOldest(this.#owed, MOST_KEPT);
  }

  #askByResult(call: HostCall, question: Question, form: object): void {
    const requestState = `onceward-${randomUUID()}`;
    this.#asked.set(requestState, { question, params: call.params });
    dropOldest(this.#asked, MOST_KEPT);
    const inputRequests = { onceward: { method: 'elicitation/create', params: form } };
    void this.#reply(call, { result: { resultType: 'input_required', inputRequests, requestState } });
  }

  /** A reply counts once, and for the call that was asked about. */
  #takeAsked({ params }: HostCall): Asked | undefined {
    const asked = this.#asked.get(params.requestState);
    this.#asked.delete(params.requestState);
    return asked?.params.name === params.name ? asked : undefined;
  }

  #refuse(call: HostCall, problem: string): void {
    void this.#reply(call, replyFor(call.params, call.listed, misnamed(problem)));
  }

  async #reply({ frame, signal }: HostCall, reply: Reply): Promise<boolean> {
    return !signal.aborted && this.#parts.host.post({ ...frame, ...reply });
  }
}

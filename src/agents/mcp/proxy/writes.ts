import { randomUUID } from 'node:crypto';
import { messageOf } from '../../../domain/errors';
import { Recent } from '../../../domain/mcp/recent';
import type { ServerResponse } from '../../../domain/mcp/responses';
import { notRun } from '../../answers/outcomes';
import { misnamed } from '../../answers/refusals';
import type { TurnResult } from '../../answers/results';
import type { ProtectedTool } from '../../tools/rules';
import { askByResult } from '../gate';
import { hasEnvelope, type CallParams } from './envelope';
import { checkEnvironment } from './environment';
import type { Parts } from './parts';
import { applyReply, formFor, questionFor, type Question } from './questions';
import { keptResult, replyFor } from './replies';
import type { Request } from './requests';
import type { Tasks } from './tasks';
import { Write, type WriteCall } from './write';

/** Answers the host's calls of writes. */
export class Writes {
  /** What the host said in its handshake. */
  capabilities?: unknown;
  /** The progress tokens of calls that were answered while the server was still at work. The host has forgotten them. */
  readonly staleProgressTokens = new Set<unknown>();
  /** Questions that went to the host as results, by their `requestState`. */
  readonly #asked = new Recent<unknown, { question: Question; params: CallParams }>(100);
  /** Operations whose result the host has yet to get. The next call wants that result, and not a second one. */
  readonly #owed = new Recent<string, true>(100);

  constructor(private readonly parts: Parts & { tasks: Tasks }) {}

  /** Resolves once the host has its answer and the server has given its own. It never rejects. */
  async serve(call: WriteCall): Promise<void> {
    const { gate, host, catalog, requests } = this.parts;
    const { message, params, signal } = call;
    const origin = gate.read(params, this.capabilities);
    if ('status' in origin) return void this.#respond(call, replyFor(call, origin));
    let tool: ProtectedTool;
    try {
      tool = catalog.protect(params.name);
    } catch (error) {
      return void this.#respond(call, replyFor(call, misnamed(messageOf(error))));
    }

    const asked = this.#takeAsked(params);
    if (asked) call = { ...call, params: { ...asked.params, _meta: params._meta } };
    const write = new Write(this.parts, { ...call, ...origin }, tool);
    const onSuccess = requests.errors.noteWrite({ tool: params.name, conversationId: origin.conversationId });

    let request: Request | undefined;
    const check = async (answer: TurnResult): Promise<TurnResult> =>
      request && !write.wasSent ? checkEnvironment(answer, tool.action.name, request) : answer;
    const inTime = (running: Promise<TurnResult>): Promise<TurnResult> =>
      gate.answerInTime(running.then(check), () => write.giveUp());
    const run = (joined: Request): Promise<TurnResult> => {
      request = joined;
      return asked ? applyReply(asked.question, origin.reply, write, joined) : write.run(joined);
    };
    let answer = await inTime(requests.join(message.id, params.name, origin).then(run, () => notRun()));

    const question = origin.showsForms && !asked && !signal.aborted && this.#questionFor(answer, write);
    if (question && request) {
      // The user may take minutes, and calls that arrive meanwhile are not of this request.
      requests.leave(message.id);
      const form = formFor(question, params.name, write.input);
      if (hasEnvelope(params)) {
        const requestState = `onceward-${randomUUID()}`;
        this.#asked.set(requestState, { question, params });
        return void this.#respond(call, { result: askByResult(form, requestState) });
      }
      const response = await host.request('elicitation/create', form, { signal }).catch(() => undefined);
      answer = await inTime(applyReply(question, response && 'result' in response && response.result, write, request));
    }

    this.#noteOwed(answer, signal.aborted);
    if (answer.status === 'succeeded' && !answer.repeat) onSuccess();
    const response = replyFor(call, answer, write);
    const answering = { tool: params.name, answer, response, isCancelled: signal.aborted };
    const sent = this.#respond(call, response);
    if (request) requests.answer(message.id, request, { ...answering, sent });
    else requests.leave(message.id);

    const token = params._meta?.progressToken;
    if (token !== undefined) this.staleProgressTokens.add(token);
    await write.atServer;
    this.staleProgressTokens.delete(token);
  }

  #questionFor(answer: TurnResult, write: Write): Question | undefined {
    const question = write.wasSent ? undefined : questionFor(answer, write.input);
    const wantsItsResult = question && this.#owed.has(question.about.operationId) && keptResult(answer, write.input);
    return wantsItsResult ? undefined : question;
  }

  #noteOwed(answer: TurnResult, isLost: boolean): void {
    const outcome = answer.status === 'refused' ? answer.earlier : answer;
    if (outcome?.operationId === undefined) return;
    const isRunning = outcome.status === 'pending' || outcome.status === 'processing';
    if (isRunning || (isLost && outcome === answer)) this.#owed.set(outcome.operationId, true);
    else if (!isLost) this.#owed.delete(outcome.operationId);
  }

  /** A reply counts once, and for the call that was asked about. */
  #takeAsked({ requestState, name }: CallParams): { question: Question; params: CallParams } | undefined {
    const asked = this.#asked.get(requestState);
    this.#asked.delete(requestState);
    return asked?.params.name === name ? asked : undefined;
  }

  async #respond({ message, signal }: WriteCall, reply: ServerResponse): Promise<boolean> {
    return !signal.aborted && this.parts.host.respond(message, reply);
  }
}

import type { Result } from '@modelcontextprotocol/client';
import { messageOf } from '../../../domain/errors';
import { isGoAhead, wasNotShown } from '../../../domain/mcp/answers';
import { Recent } from '../../../domain/mcp/recent';
import { misnamed } from '../../answers/refusals';
import type { Earlier, TurnResult } from '../../answers/results';
import type { ProtectedTool } from '../../tools/rules';
import { askByResult, type Gate } from '../gate';
import { askedIn, toRequestState } from './asked';
import { hasEnvelope, noteRepeatable, type CallParams, type WriteCall } from './call';
import { checkEnvironment } from './environment';
import { applyReply, formFor, questionFor, type Question } from './questions';
import { keptResult, replyFor } from './replies';
import type { Request, Requests } from './requests';
import { notOpened } from './setup';
import { Write } from './write';

/** Answers one caller's calls of writes. */
export class Writes {
  /** The progress tokens of calls that were answered while the server was still at work. The host has forgotten them. */
  readonly staleProgressTokens = new Set<unknown>();
  /** Operations whose result the host has yet to get. The next call wants that result, and not a second one. */
  readonly #owed = new Recent<string, true>(100);

  constructor(
    private readonly gate: Gate,
    private readonly requests: Requests,
  ) {}

  /** A call that is safe to repeat but not read-only is being passed on. Give its result to what this returns. */
  noteRepeatable(params: CallParams): ((result: Result) => void) | undefined {
    return noteRepeatable(this.gate, this.requests.errors, params);
  }

  /** Resolves once the host has its answer and the server has given its own. It never rejects. */
  async serve(call: WriteCall): Promise<void> {
    const { gate, requests } = this;
    const { id, params, signal, host } = call;
    const origin = gate.read(params, host.capabilities);
    if ('status' in origin) return void host.respond(replyFor(call, origin));
    let tool: ProtectedTool;
    try {
      tool = call.protect();
    } catch (error) {
      return void host.respond(replyFor(call, misnamed(messageOf(error))));
    }

    const asked = askedIn(params);
    if (asked) call = { ...call, params: asked.params };
    const write = new Write({ gate, requests }, { ...call, ...origin }, tool);
    // If the hold has lapsed since the user was asked, the call would be sent whatever they said.
    if (asked && !isGoAhead(origin.reply, asked.kind)) write.withdraw();
    const onSuccess = requests.errors.noteWrite({ tool: params.name, conversationId: origin.conversationId });

    let request: Request | undefined;
    const check = async (answer: TurnResult): Promise<TurnResult> =>
      request && !write.wasSent ? checkEnvironment(answer, tool.action.name, request) : answer;
    const inTime = (running: Promise<TurnResult>): Promise<TurnResult> =>
      gate.answerInTime(running.then(check), () => write.giveUp());
    const run = (joined: Request): Promise<TurnResult> => {
      request = joined;
      return write.run(joined);
    };
    let answer = await inTime(requests.join(id, params.name, origin).then(run, notOpened));

    const question = origin.showsForms && !signal.aborted && this.#questionFor(answer, write);
    let replied: { reply: unknown; took: number } | undefined;
    if (question && asked?.is(question)) replied = { reply: origin.reply, took: asked.took };
    else if (question && request) {
      // The user may take minutes, and calls that arrive meanwhile are not of this request.
      requests.leave(id);
      const form = formFor(question, params.name, write.input);
      if (hasEnvelope(params)) {
        return void host.respond({ result: askByResult(form, toRequestState(question, call.params)) });
      }
      const began = performance.now();
      replied = { reply: await host.ask(form), took: performance.now() - began };
    }
    // If the user saw no question, the model is answered as in a host that cannot ask.
    if (question && request && replied && !wasNotShown(replied.reply, replied.took)) {
      answer = await inTime(applyReply(question, replied.reply, write, request));
    }

    const isOwed = this.#owed.has(outcomeIn(answer)?.operationId ?? '');
    this.#noteOwed(answer, signal.aborted);
    if (answer.status === 'succeeded' && !answer.repeat) onSuccess();
    const response = replyFor(call, answer, write, { wasAsked: replied !== undefined, isOwed });
    const answering = { tool: params.name, answer, response, isCancelled: signal.aborted };
    const sent = host.respond(response);
    if (request) requests.answer(id, request, { ...answering, sent });
    else requests.leave(id);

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
    const outcome = outcomeIn(answer);
    if (outcome?.operationId === undefined) return;
    const isRunning = outcome.status === 'pending' || outcome.status === 'processing';
    if (isRunning || (isLost && outcome === answer)) this.#owed.set(outcome.operationId, true);
    else if (!isLost) this.#owed.delete(outcome.operationId);
  }
}

/** The call's own operation, or the one that is in its way. */
function outcomeIn(answer: TurnResult): Partial<Pick<Earlier, 'operationId' | 'status'>> | undefined {
  return answer.status === 'refused' ? answer.earlier : answer;
}

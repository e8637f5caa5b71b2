// One caller's writes under `observe`. They are passed on as they came, and this only looks on. Nothing here throws.
import { randomUUID } from 'node:crypto';
import type { RequestId, Result } from '@modelcontextprotocol/client';
import { declineIn, type Watch } from '../../../domain/mcp/declines';
import { Recent } from '../../../domain/mcp/recent';
import { RequestTracker } from '../../../domain/mcp/requests';
import { endingOf, resultOf, type ServerResponse } from '../../../domain/mcp/responses';
import { StandingErrors } from '../../../domain/mcp/standing-errors';
import type { Observer } from '../../../engine/observing/observer';
import { ObservedCall } from '../../observing/call';
import { ObservedTurn } from '../../observing/turn';
import type { Returned } from '../../tools/run';
import { problemWithMeta, type Gate, type HostCall } from '../gate';
import { isWhole } from '../transports/json';
import { inputOf, noteRepeatable, withSubjects, type CalledServer, type CallParams, type WriteCall } from './call';
import { namesProtocolError, ServerRun } from './run';

type Arriving = Pick<WriteCall, 'id' | 'params' | 'protect' | 'declines'> & Pick<CalledServer, 'redact' | 'unwrap'>;

export interface ObservedWrite {
  /** Runs the tool, where that is in this process. */
  enter<T>(work: () => T): T;
  /** With no response, it takes the `NoEffectError` or `UncertainError` that says why. Only the first call counts. */
  end(response: ServerResponse | Error): void;
}

interface Delivery {
  conversationId: string;
  call: ObservedCall<Result>;
}

export class ObservedWrites {
  readonly #errors = new StandingErrors();
  readonly #tracker = new RequestTracker<ObservedTurn, Delivery>();
  /** How to note that the host has cancelled a call which has not ended. */
  readonly #cancellers = new Recent<RequestId, () => void>();

  constructor(private readonly gate: Gate) {}

  /** A call that is safe to repeat but not read-only is being passed on. Give its result to what this returns. */
  noteRepeatable(params: CallParams): ((result: Result) => void) | undefined {
    return noteRepeatable(this.gate, this.#errors, params);
  }

  /** Gives nothing for a call that cannot be observed, which is counted as dropped. */
  begin(observer: Observer, arriving: Arriving): ObservedWrite | undefined {
    const origin = this.gate.read(arriving.params);
    try {
      if (!('status' in origin)) return this.#begin(observer, arriving, origin);
      // A conversation of its own, so that it changes nothing for other calls.
      const alone = this.gate.read({}) as HostCall;
      return this.#begin(
        observer,
        arriving,
        { ...alone, conversationId: randomUUID() },
        problemWithMeta(arriving.params),
      );
    } catch {
      // The server has not said what it is called.
    }
    return void observer.noteDrop(this.gate.tenant, arriving.params.name.slice(0, 255));
  }

  /** The model will not see this call's answer. */
  lose(id: RequestId): void {
    this.#cancellers.get(id)?.();
    this.#tracker.lose(id)?.call.lost();
  }

  #begin(
    observer: Observer,
    { id, params, protect, declines, redact, unwrap }: Arriving,
    origin: HostCall,
    problem?: string,
  ): ObservedWrite {
    const tool = withSubjects(protect(), origin.subjects);
    const input = isWhole(params) ? inputOf(params) : params.arguments;
    const where = { tool: params.name, conversationId: origin.conversationId };
    const turn = this.#join(observer, id, params.name, origin);
    if (problem !== undefined) turn.refuse(problem);
    const onSuccess = this.#errors.noteWrite(where);
    let isPaused = false;
    const proxy = { outdated: new Set(this.#errors.outdated.keys()) };
    const given = { input, toolCallId: origin.toolCallId, interrupts: () => isPaused, redact, unwrap, proxy };
    const call = new ObservedCall(turn, new ServerRun(tool, { ...given, run: () => ({}) }));

    const watch: Watch = { decline: declineIn(params.inputResponses) };
    declines.watches.add(watch);
    let [isCancelled, hasEnded] = [false, false];
    this.#cancellers.set(id, () => {
      isCancelled = true;
      declines.watches.delete(watch);
      call.lost();
    });

    function read(response: ServerResponse | Error): Returned<Result> {
      if (response instanceof Error) return { kind: 'threw', error: response };
      try {
        const heard = { response, decline: watch.decline, noEffect: namesProtocolError(tool.rule, response) };
        isPaused = endingOf(params.name, heard) === 'paused';
        return { kind: 'returned', value: resultOf(params.name, input, heard) };
      } catch (error) {
        return { kind: 'threw', error };
      }
    }

    const end = (response: ServerResponse | Error): void => {
      if (hasEnded) return;
      hasEnded = true;
      this.#cancellers.delete(id);
      declines.watches.delete(watch);
      const status = call.enter(() => call.end(read(response)));
      if (status === 'succeeded') onSuccess();
      const isOversized = 'result' in response && !isWhole(response.result);
      if (!this.#tracker.answer(id, { isCancelled, isOversized }, { ...where, call })) return call.lost();
      this.#errors.noteDelivered(where, { operationId: call.id, status });
      // A report that turns out to be wrong is taken back by `lose`.
      this.#tracker.takeUnreported();
      turn.finish();
    };
    return { enter: (work) => call.enter(work), end };
  }

  #join(observer: Observer, id: RequestId, tool: string, origin: HostCall): ObservedTurn {
    const { conversationId } = origin;
    const { requestId } = origin.knownAs;
    const open = this.#tracker.openIn(conversationId);
    return this.#tracker.join({ id, tool, conversationId, requestId, at: performance.now() }, (goesOn) => {
      const options = this.gate.turnOptions(origin, requestId ?? randomUUID());
      return new ObservedTurn(observer, options, goesOn ? open?.id : undefined);
    });
  }
}

import { admitCall, type AdmitOptions } from '../../engine/admission/accept';
import { askToSend, findUsed, reportAttempt, tokenOf, useFor } from '../../engine/remote';
import type { AttemptRef, Permit, Report } from '../../engine/remote';
import { freeze, type Origin } from '../../engine/admission/call';
import { find, type Context } from '../../engine/context';
import { noteRequest, type Caller } from '../../engine/admission/request';
import { emptyMemory } from '../../domain/admission/memory';
import type { Match } from '../../domain/admission/situation';
import { OncewardError } from '../../domain/errors';
import { isClosed } from '../../domain/operation/outcome';
import type { Admitted } from '../../ledger/admission/admit';
import { outcomeOf, type OperationRow } from '../../ledger/operations/read';
import { describeEarlier, disclose, stateOf } from '../turns/disclose';
import { recallInto } from '../turns/history';
import { blocked, offer, skipped, TAKE } from '../answers/refusals';
import type { OutcomeAnswer, TurnResult } from '../answers/results';
import { answerFor } from '../answers/outcomes';
import { defineTool, type ToolRule } from './rules';

/** A call of a tool whose code is in another program. It has either a key or a turn. */
export interface RemoteCall extends Origin, Caller, AttemptRef, Pick<ToolRule, 'contract' | 'timeout'> {
  action: string;
  input?: unknown;
  target?: string;
  toolCallId?: string;
  key?: string;
  turn?: { conversationId: string; requestId: string; history?: unknown; again?: string };
}

export type Permission = ({ send: true } & Permit) | ({ send: false } & TurnResult);

/** Protected tools for programs in any language, which run the tool themselves between `begin` and `report`. */
export class RemoteCalls {
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  async begin(call: RemoteCall): Promise<Permission> {
    const context = this.#context;
    const { tenant, action: name, input = null, target, contract, timeout, key, turn } = call;
    const { action } = defineTool(name, { target: target === undefined ? undefined : () => target, contract, timeout });
    const origin = { ...call, conversationId: turn?.conversationId, requestId: turn?.requestId };
    const frozen = freeze(context, action, input, origin, { toolCallId: call.toolCallId, wait: 0 });
    const token = tokenOf(context, call);
    const asked = [token, name, frozen.argumentsHash, target, key, turn?.conversationId, turn?.requestId];
    const id = { token, fingerprint: context.ledger.identity.content(asked) };

    // A copy of a request is not admitted again, because the first may have ended in a way that holds nothing.
    let operationId = await findUsed(context, id);
    let isNew = false;
    if (operationId === undefined) {
      const admitted = await admitCall(context, frozen, await this.#wayOf(call));
      if (admitted.kind !== 'new' && admitted.kind !== 'repeat') {
        return { send: false, ...(await this.#refuse(call, admitted)) };
      }
      const { operation } = admitted;
      if (isClosed(operation.summary)) return { send: false, ...this.#tell(call, operation, true) };
      operationId = await useFor(context, id, operation.id, admitted.kind === 'new');
      isNew = admitted.kind === 'new' && operationId === operation.id;
    }

    const permit = await askToSend(context, { operationId, action, token, isNew });
    if (permit) return { send: true, ...permit };
    return { send: false, ...this.#tell(call, await find(context, { tenant, operationId }), !isNew) };
  }

  async report(report: Report): Promise<OutcomeAnswer> {
    return answerFor(outcomeOf(await reportAttempt(this.#context, report)));
  }

  async #wayOf(call: RemoteCall): Promise<AdmitOptions> {
    const { tenant, key, turn, isForAnyone } = call;
    if (!turn) return { key };
    const { identity } = this.#context.ledger;
    const position = {
      conversation: this.#conversationOf(tenant, turn),
      request: identity.name('request', tenant, turn.requestId),
      began: performance.now(),
    };
    position.request = (await noteRequest(this.#context, call, position)).request;

    const memory = emptyMemory();
    recallInto(memory, turn.history, identity);
    const known = { seen: memory.ends, answeredCalls: memory.answeredCalls, shown: memory.shown, again: turn.again };
    return { turn: { ...position, ...known, ask: false, queuedBehindFailure: false }, isForAnyone };
  }

  async #refuse(call: RemoteCall, admitted: Admitted): Promise<TurnResult> {
    if (admitted.kind === 'skipped') return skipped();
    const { operation } = admitted;
    if (!call.turn) {
      const message = `This key already names ${operation.id}, with other arguments. Do not send this call.`;
      throw new OncewardError('conflict', message, { operationId: operation.id });
    }

    const conversation = this.#conversationOf(call.tenant, call.turn);
    const earlier = await describeEarlier(this.#context, operation, conversation);
    if (admitted.kind === 'offer') {
      const ago = this.#context.ledger.clock.now() - operation.createdAt;
      return offer(earlier, { ago, again: admitted.again, take: TAKE.byField });
    }
    const { kind, others, untilShown } = admitted as Match<OperationRow>;
    return blocked(kind as 'conflict' | 'held', earlier, { others: others?.map(stateOf), untilShown });
  }

  #tell(call: RemoteCall, row: OperationRow, repeat: boolean): OutcomeAnswer {
    const shown = call.turn ? disclose(row, this.#conversationOf(call.tenant, call.turn), true) : row;
    return answerFor(outcomeOf(shown, repeat));
  }

  #conversationOf(tenant: string, { conversationId }: { conversationId: string }): string {
    return this.#context.ledger.identity.name('conversation', tenant, conversationId);
  }
}

import { admitCall } from '../../engine/admission/accept';
import { freeze } from '../../engine/admission/call';
import { find, type Context } from '../../engine/context';
import { askToSend, findUsed, reportAttempt, tokenOf, useFor } from '../../engine/remote';
import type { AttemptRef, Permit, Report } from '../../engine/remote';
import { OncewardError } from '../../domain/errors';
import { isClosed } from '../../domain/operation/outcome';
import { outcomeOf, type OperationRow } from '../../ledger/operations/read';
import { answerFor } from '../answers/outcomes';
import { skipped, TAKE } from '../answers/refusals';
import type { OutcomeAnswer, TurnResult } from '../answers/results';
import { disclose } from '../turns/disclose';
import { refuse } from '../turns/refuse';
import { TurnState, type TurnOptions } from '../turns/turn-state';
import { admitWrite } from '../turns/write';
import { defineTool, type ToolRule } from './rules';

/** A call of a tool whose code is in another program. It has either a key or a turn. */
export interface RemoteCall
  extends Omit<TurnOptions, 'conversationId' | 'requestId'>, AttemptRef, Pick<ToolRule, 'contract' | 'timeout'> {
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

    const conversation = turn && context.ledger.identity.name('conversation', tenant, turn.conversationId);
    function doNotSend(row: OperationRow, isRepeat: boolean): Permission {
      const shown = conversation ? disclose(row, conversation, true) : row;
      return { send: false, ...answerFor(outcomeOf(shown, isRepeat)) };
    }

    // A copy of a request is not admitted again, because the first may have ended in a way that holds nothing.
    let operationId = await findUsed(context, id);
    let isNew = false;
    if (operationId === undefined) {
      const state = turn && new TurnState(context, { ...call, ...turn });
      state?.recall(turn?.history);
      const admitted = await (state
        ? admitWrite(state, frozen, { again: turn?.again })
        : admitCall(context, frozen, { key }));
      if (admitted.kind === 'skipped') return { send: false, ...skipped() };
      const { operation } = admitted;
      if (admitted.kind !== 'new' && admitted.kind !== 'repeat') {
        if (state) return { send: false, ...(await refuse(state, admitted, TAKE.byField)) };
        const message = `This key already names ${operation.id}, with other arguments. Do not send this call.`;
        throw new OncewardError('conflict', message, { operationId: operation.id });
      }
      if (isClosed(operation.summary)) return doNotSend(operation, true);
      operationId = await useFor(context, id, operation.id, admitted.kind === 'new');
      isNew = admitted.kind === 'new' && operationId === operation.id;
    }

    const permit = await askToSend(context, { operationId, action, token, isNew });
    return permit ? { send: true, ...permit } : doNotSend(await find(context, { tenant, operationId }), !isNew);
  }

  async report(report: Report): Promise<OutcomeAnswer> {
    return answerFor(outcomeOf(await reportAttempt(this.#context, report)));
  }
}

import { answerTo } from '../../../engine/attempts/send';
import type { Context, OperationRef } from '../../../engine/context';
import { intervene } from '../../../engine/intervene';
import type { Receipt } from '../../../domain/action/definition';
import type { Outcome } from '../../../domain/operation/outcome';
import { retract } from '../../../ledger/turns/retract';
import type { TurnOptions } from '../../turns/turn';

/** What the proxy records after a call is over, and so outside any turn. */
export class ProxyRecords {
  constructor(private readonly context: Context) {}

  /** The conversation was not told of these operations after all. */
  retract({ tenant, conversationId }: TurnOptions, operationIds: string[]): Promise<void> {
    const { database, identity } = this.context.ledger;
    return retract(database, identity.name('conversation', tenant, conversationId), operationIds);
  }

  /** `judge` returns or throws as an `execute` does. */
  async endTask(ref: OperationRef, taskId: string, judge: () => Promise<Receipt>): Promise<Outcome> {
    const answer = await answerTo(judge);
    return (await intervene(this.context, ref, { type: 'record_ending', objectId: taskId, answer })).outcome;
  }
}

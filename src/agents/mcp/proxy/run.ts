// A server's response as a tool's own word, to be judged as any wrapped tool's is.
import type { JSONRPCResponse, Result } from '@modelcontextprotocol/client';
import type { Receipt } from '../../../domain/action/definition';
import { complaintIn } from '../../../domain/ending/complaint';
import { saysNotDone } from '../../../domain/ending/declined';
import { NoEffectError, UncertainError } from '../../../domain/errors';
import { ToolRun, type Judging, type Runnable } from '../../tools/run';
import type { No } from './declines';
import { taskIdIn, textOf, type Ending } from './endings';
import { toKept } from './kept';

/** The server's response to an attempt, and what it shows. */
export interface Heard {
  response: JSONRPCResponse;
  ending: Ending;
  /** What the user said meanwhile to a question of the server's, unless it was yes. */
  no?: No;
}

/** Returns or throws as the tool would have. */
export function resultOf({ response, ending, no }: Heard, tool: string, input: unknown): Result {
  const text = textOf(response);
  if (ending === 'paused') throw new Error(text);
  if (ending === 'no_effect') throw new NoEffectError(text);
  if (ending === 'doubt' || 'error' in response) throw new UncertainError(text);

  const { result } = response;
  if (!no || taskIdIn(result) !== undefined) return result;
  const complaint = complaintIn({ result }, input);
  const isDenied = complaint?.kind !== 'cut_off' && saysNotDone(text, tool);
  // After a no to "notify the guest?", the words "Booking cancelled. Guest not notified" tell of work that was done.
  if (isDenied && no === 'declined') throw new NoEffectError(text);
  // These words must read as an unclear error.
  if ((isDenied || no === 'declined') && !complaint) throw new Error('The user left a question from the server open');
  return result;
}

export class ServerRun extends ToolRun<Result> {
  constructor({ noEffect, isStrict }: Judging, call: Runnable<Result>) {
    // A task that has only begun has no result for the rule to read.
    super({ isStrict, noEffect: noEffect && ((said) => taskIdIn(said.result) === undefined && noEffect(said)) }, call);
  }

  override async attempt(): Promise<Receipt> {
    const { result } = await super.attempt();
    const objectId = taskIdIn(result);
    return { result: toKept(result as Result), objectId, processing: objectId !== undefined };
  }
}

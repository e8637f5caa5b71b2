// A server's response as a tool's own word, to be judged as any wrapped tool's is.
import type { Result } from '@modelcontextprotocol/client';
import type { Receipt } from '../../../domain/action/definition';
import { provesNoEffect } from '../../../domain/ending/rules';
import { taskIdIn, type ServerResponse } from '../../../domain/mcp/responses';
import type { ProtectedTool, ToolRule } from '../../tools/rules';
import { ToolRun, type ToolCall } from '../../tools/run';
import { toKept } from './kept';

export function namesProtocolError(rule: ToolRule, response: ServerResponse): boolean {
  return 'error' in response && provesNoEffect(rule, { error: response.error });
}

export class ServerRun extends ToolRun<Result> {
  constructor(
    { action, rule: { noEffect, isStrict } }: ProtectedTool,
    call: ToolCall<Result>,
    private readonly conceal?: (text: string) => string,
  ) {
    // A task that has only begun has no result for the rule to read.
    super(
      {
        action,
        rule: { isStrict, noEffect: noEffect && ((said) => taskIdIn(said.result) === undefined && noEffect(said)) },
      },
      call,
    );
  }

  override async attempt(): Promise<Receipt> {
    const { result } = await super.attempt();
    const objectId = taskIdIn(result);
    const kept = toKept(result as Result);
    return {
      result: kept && this.conceal ? concealed(kept, this.conceal) : kept,
      objectId,
      processing: objectId !== undefined,
    };
  }
}

/** A server may echo a header. The host has its result as it came, and the ledger keeps this copy. */
function concealed(result: Result, conceal: (text: string) => string): Result {
  return JSON.parse(
    JSON.stringify(result, (_key, value: unknown) => (typeof value === 'string' ? conceal(value) : value)),
  );
}

// How an offer is taken behind the proxy: with its value, in an argument that the server never sees.
import type { JSONRPCRequest, Tool } from '@modelcontextprotocol/client';
import type { TurnResult } from '../../answers/results';
import { dropOldest } from './drop-oldest';
import { isWhole } from './json';

const ARGUMENT = 'onceward_again';

const SCHEMA = {
  type: 'string',
  description: 'Leave this out, unless a refusal of this very call gave you a value for it.',
};

/** An error that is forgotten costs the model one more step. */
const MOST_KEPT = 1000;

export function withAgainArgument(tool: Tool): Tool {
  const { inputSchema } = tool;
  return { ...tool, inputSchema: { ...inputSchema, properties: { ...inputSchema?.properties, [ARGUMENT]: SCHEMA } } };
}

/** The call as the server must get it, and the offer that it takes. */
export function takeAgainArgument<Params extends JSONRPCRequest['params']>(params: Params): [Params, string?] {
  if (!Object.hasOwn(Object(params?.arguments), ARGUMENT) || !isWhole(params)) return [params];
  const { [ARGUMENT]: again, ...rest } = params?.arguments as Record<string, unknown>;
  return [{ ...params, arguments: rest }, typeof again === 'string' ? again.trim() : undefined];
}

type Params = JSONRPCRequest['params'];

/** Which errors another tool's write has followed. The ledger cannot say: it never hears of a call that is passed on. */
export class Errors {
  /** The call that showed each error which no such write has followed yet. */
  readonly #standing = new Map<string, { tool: unknown; chat: string }>();
  readonly outdated = new Set<string>();

  /** The host has been given this answer. */
  noteDelivered(params: Params, answer: TurnResult): void {
    const named = answer.status === 'refused' ? answer.earlier : answer;
    if (named?.status !== 'errored' || this.outdated.has(named.operationId)) return;
    this.#standing.set(named.operationId, { tool: params?.name, chat: chatOf(params) });
    dropOldest(this.#standing, MOST_KEPT);
  }

  /**
   * A call that is not read-only has arrived. Call what this returns if it succeeds. It can only be a response to the
   * errors that its own conversation has been given by now.
   */
  noteWrite(params: Params): () => void {
    const before = [...this.#standing].filter(([, { tool, chat }]) => tool !== params?.name && chat === chatOf(params));
    return () => {
      for (const [operationId] of before) {
        this.#standing.delete(operationId);
        this.outdated.add(operationId);
        dropOldest(this.outdated, MOST_KEPT);
      }
    };
  }
}

function chatOf(params: Params): string {
  return String(params?._meta?.['onceward/conversationId'] ?? '');
}

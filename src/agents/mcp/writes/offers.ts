// How an offer is taken over MCP: with its value, in an argument that the server never sees.
import type { Tool } from '@modelcontextprotocol/client';
import { isWhole } from '../transports/json';
import type { CallParams } from './call';

const ARGUMENT = 'onceward_again';

const SCHEMA = {
  type: 'string',
  description: 'Leave this out, unless a refusal of this very call gave you a value for it.',
};

export function withAgainArgument(tool: Tool): Tool {
  const { inputSchema } = tool;
  return { ...tool, inputSchema: { ...inputSchema, properties: { ...inputSchema?.properties, [ARGUMENT]: SCHEMA } } };
}

/** The call as the server must get it, and the offer that it takes. */
export function takeAgainArgument(params: CallParams): [CallParams, string?] {
  if (!Object.hasOwn(Object(params.arguments), ARGUMENT) || !isWhole(params)) return [params];
  const { [ARGUMENT]: again, ...rest } = params.arguments as Record<string, unknown>;
  return [{ ...params, arguments: rest }, typeof again === 'string' ? again.trim() : undefined];
}

// Servers take an idempotency key as an argument. A model makes one up for each try, so it is replaced with ours.
import type { Action } from '../../../domain/action/definition';
import type { ProtectedTool } from '../../tools/rules';
import { inputOf, type CallParams, type WriteCall } from './call';

const ARGUMENT = 'idempotency_key';

/** Whether the tool has the argument, and its rule says that the server honours keys. */
export function takesKey({ rule: { contract } }: ProtectedTool, { params, listed }: WriteCall): boolean {
  const given = params.arguments ?? {};
  if (typeof contract !== 'object' || !contract.keyRetention) return false;
  if (typeof given !== 'object' || Array.isArray(given)) return false;
  return Object.hasOwn(Object(Object(listed?.inputSchema).properties), ARGUMENT) || Object.hasOwn(given, ARGUMENT);
}

/** With no `key`, the argument is left out. The model's value would make each try look like a new call. */
export function withKeyArgument(params: CallParams, key?: string): CallParams {
  return { ...params, arguments: { ...(params.arguments as object), [ARGUMENT]: key } };
}

/** A `key` rule still reads the value that came, which a host's own code may have set. */
export function withGivenKey(tool: ProtectedTool, params: CallParams): ProtectedTool {
  const { action } = tool;
  const key: Action['key'] = action.key && (() => action.key!(inputOf(params)));
  return { ...tool, action: { ...action, key } };
}

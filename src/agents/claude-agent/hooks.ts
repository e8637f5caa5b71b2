// The SDK runs a response's writes one after another, and tells a tool nothing but its call's ID. Only its hooks show
// which calls the model made together, and so without reading each other's results.
import { turnFinder, type Turn } from '../turns/turn';

/** The turn, or for a `query` that outlives one request, a function that gives the turn that is running. */
export type TurnSource = Turn | (() => Turn);

/** The fields that are read of the SDK's hook inputs. */
interface HookInput {
  hook_event_name: string;
  /** Present in a sub-agent. */
  agent_id?: string;
  tool_use_id?: string;
  error?: unknown;
}

type Matcher = { hooks: ((input: HookInput) => Promise<Record<string, never>>)[] };

/** For the `hooks` option of `query`. */
export type TurnHooks = Record<'PreToolUse' | 'PostToolUseFailure' | 'PostToolBatch', Matcher[]>;

/** By call. A turn knows a response by the list of messages that it was made from, and an empty list stands in for that. */
const histories = new WeakMap<Turn, Map<string | undefined, unknown[]>>();

/** The same list for each call of one response. Without the hooks there is none. */
export function historyOf(turn: Turn, toolCallId: string | undefined): unknown[] | undefined {
  return histories.get(turn)?.get(toolCallId);
}

/**
 * Hooks that tell the turn where each of the model's responses ends, and which results the SDK replaced with an error.
 * They allow and deny nothing.
 *
 * @example
 * query({ prompt, options: { mcpServers: { shop }, hooks: turnHooks(turn) } });
 */
export function turnHooks(source: TurnSource): TurnHooks {
  const turnOf = turnFinder<void>(source);
  const byAgent = new Map<string | undefined, unknown[]>();
  return {
    PreToolUse: hook(({ agent_id, tool_use_id }) => {
      const turn = turnOf();
      const history = byAgent.get(agent_id) ?? [];
      byAgent.set(agent_id, history);
      histories.set(turn, (histories.get(turn) ?? new Map()).set(tool_use_id, history));
    }),
    PostToolUseFailure: hook(({ tool_use_id, error }) => {
      turnOf().recall([{ tool_use_id, content: error, is_error: true }]);
    }),
    PostToolBatch: hook(({ agent_id }) => byAgent.delete(agent_id)),
  };
}

function hook(note: (input: HookInput) => void): Matcher[] {
  async function callback(input: HookInput): Promise<Record<string, never>> {
    note(input);
    return {};
  }
  return [{ hooks: [callback] }];
}

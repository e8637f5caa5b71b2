// Mastra keeps a call and its result as one part of a message, and makes a new list of messages for each who asks.
import type { Turn } from '../turns/turn';

export interface StoredMessage {
  role: string;
  content: { parts: { toolInvocation?: Invocation }[] };
}

interface Invocation {
  state: string;
  toolCallId: string;
  toolName: string;
  args?: unknown;
  result?: unknown;
  errorText?: string;
  isError?: boolean;
}

/** What each run's model had read when it wrote its latest response. `mark` changes with each new result. */
type Runs = Map<string | undefined, { mark: string; history: unknown[] }>;

const latest = new WeakMap<Turn, Runs>();

/**
 * The user's messages, and the calls that have results. A turn knows the calls of one response by their having the same
 * list. Mastra adds a response's results only once they are all in, so the list is kept until there is a new result.
 */
export function historyOf(turn: Turn, runId: string | undefined, messages: readonly StoredMessage[]): unknown[] {
  const runs: Runs = latest.get(turn) ?? new Map();
  const answered = messages.flatMap(answeredIn);
  const mark = `${answered.length} ${answered.at(-1)?.toolCallId}`;
  const known = runs.get(runId);
  if (known?.mark === mark) return known.history;
  const history = messages.flatMap(translate);
  latest.set(turn, runs.set(runId, { mark, history }));
  return history;
}

/** A suspended call has not gone wrong, so it must stop neither itself when it is resumed, nor the calls behind it. */
export function forgetResponse(turn: Turn, runId: string | undefined): void {
  latest.get(turn)?.delete(runId);
}

function answeredIn({ content }: StoredMessage): Invocation[] {
  const calls = content.parts.flatMap(({ toolInvocation }) => toolInvocation ?? []);
  return calls.filter(({ state }) => state === 'result' || state === 'output-error');
}

function translate(message: StoredMessage): unknown[] {
  if (message.role === 'user') return [{ role: 'user' }];
  return answeredIn(message).flatMap(({ state, toolCallId, toolName, args, result, errorText, isError }) => [
    { toolCallId, toolName, args },
    { toolCallId, output: result ?? errorText, is_error: state === 'output-error' || isError },
  ]);
}

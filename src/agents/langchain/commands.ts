// A LangGraph tool may return a `Command`, which updates the graph's state. A regenerated run starts from a state that
// lacks the update, so the repeat must give it again.
import { isDeepStrictEqual } from 'node:util';
import { coerceMessageLikeToMessage, ToolMessage, type BaseMessageLike, type ToolCall } from '@langchain/core/messages';
import { loadLangGraph } from './approval';
import { lastSaidIn } from '../turns/messages';
import type { OutcomeAnswer, TurnResult } from '../answers/results';

type Fields = Record<string, unknown>;

interface Command {
  lg_name: 'Command';
  graph?: string;
  update?: unknown;
  toJSON(): Fields;
}

const isCommand = (value: unknown): value is Command => (Object(value) as Fields).lg_name === 'Command';
const isToolMessage = (value: unknown): value is ToolMessage => 'tool_call_id' in Object(value);

/** The message that answers the call. An update is an object or a list of entries, and a channel takes one or many. */
function messageIn(update: unknown): ToolMessage | undefined {
  return Object.values(Object(update)).flat(2).find(isToolMessage);
}

/** A command while its call is judged and recorded. Its own JSON leaves out which graph it is for. */
export class KeptCommand {
  constructor(readonly command: Command) {}

  get message(): ToolMessage | undefined {
    return messageIn(this.command.update);
  }

  toJSON(): Fields {
    return { ...this.command.toJSON(), graph: this.command.graph };
  }
}

export const keepable = (result: unknown): unknown =>
  isCommand(result) && typeof result.toJSON === 'function' ? new KeptCommand(result) : result;
export const original = (output: unknown): unknown => (output instanceof KeptCommand ? output.command : output);

/** The command that an earlier call returned, with our answer as its message, unless this state has had it. */
export function commandAgain(answer: TurnResult, call: ToolCall | undefined, history: unknown): unknown {
  const { status, result, operationId } = answer as OutcomeAnswer;
  if (status !== 'succeeded' || !isCommand(result)) return undefined;
  const stored = revive(result) as Command;
  const first = messageIn(stored.update);
  if (isInHistory(first, operationId, history) || hasTwinAhead(call, history)) return undefined;

  const content = JSON.stringify({ ...answer, result: first?.content });
  const message = new ToolMessage({ content, tool_call_id: call?.id ?? '', name: call?.name });
  const { Command } = loadLangGraph();
  return new Command(revive(result, message) as ConstructorParameters<typeof Command>[0]);
}

/** Makes messages of stored ones, and puts `answer` in place of the tool's own. Nothing else that is stored is loaded. */
function revive(stored: Command, answer?: ToolMessage): unknown {
  let first: unknown;
  return JSON.parse(JSON.stringify(stored), (key, value: unknown) => {
    const { lc, id } = Object(value) as Fields;
    const isMessage = lc === 1 && Array.isArray(id) && id[1] === 'messages';
    const revived = isMessage ? coerceMessageLikeToMessage(value as BaseMessageLike) : value;
    if (!answer || key === 'kwargs' || !isToolMessage(revived)) return revived;
    first ??= revived.tool_call_id;
    return revived.tool_call_id === first ? answer : revived;
  });
}

function isInHistory(first: ToolMessage | undefined, operationId: string, history: unknown): boolean {
  const isFirst = ({ tool_call_id: id, content }: ToolMessage): boolean =>
    id === first?.tool_call_id && isDeepStrictEqual(content, first.content);
  const isRepeat = ({ content }: ToolMessage): boolean =>
    typeof content === 'string' && content.startsWith(`{"operationId":"${operationId}","status":"succeeded"`);
  return Array.isArray(history) && history.filter(isToolMessage).some((one) => isFirst(one) || isRepeat(one));
}

/** Of two equal calls in one response, the first brings the update. */
function hasTwinAhead(call: ToolCall | undefined, history: unknown): boolean {
  const { tool_calls: calls = [] } = Object(lastSaidIn(history)) as { tool_calls?: ToolCall[] };
  const first = calls.find(({ name, args }) => name === call?.name && isDeepStrictEqual(args, call.args));
  return first !== undefined && first.id !== call?.id;
}

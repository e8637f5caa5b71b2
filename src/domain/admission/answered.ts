// A tool's own result names no operation. So when it is in a model's history, it must be known by the call that it answers.

export interface CallRef {
  toolCallId?: string | null;
  action?: string;
  argumentsHash?: string;
}

const COUNTED = /(^|[^a-z\d])[a-z]*\d{1,4}$/i;
const isRandom = (word: string): boolean => word.length >= 8 && /\d/.test(word) && /[a-z]/i.test(word);

/**
 * Some models number the calls of every response alike, so such an ID needs the tool and the arguments beside it. Any
 * other must do alone, because the tool's schema may have changed the arguments that the history has.
 */
export function isUniqueId(toolCallId: string): boolean {
  return !COUNTED.test(toolCallId.slice(-40)) && toolCallId.split(/[^a-z\d]/i).some(isRandom);
}

/** How a result is kept in a run's `answeredCalls`. */
export function answeredKey({ toolCallId, action, argumentsHash }: CallRef, isError: boolean): string {
  const call = argumentsHash === undefined ? [toolCallId] : [toolCallId, action, argumentsHash];
  return [...call, ...(isError ? ['error'] : [])].join('\n');
}

/** What the model's history has in answer to a call. */
export function answeredWith(call: CallRef, answeredCalls?: ReadonlySet<string>): 'result' | 'error' | undefined {
  const { toolCallId } = call;
  if (!toolCallId || !answeredCalls?.size) return undefined;
  const has = (isError: boolean): boolean =>
    [{ toolCallId }, call].some((known) => answeredCalls.has(answeredKey(known, isError)));
  if (has(false)) return 'result';
  return has(true) ? 'error' : undefined;
}

/** The tool-call ID to store. Under a used one, the result of the earlier call would vouch for this one too. */
export function storedCallId(call: CallRef & { toolCallId?: string }, answered: Set<string>): string | undefined {
  return answeredWith(call, answered) ? `${call.toolCallId} (again)` : call.toolCallId;
}

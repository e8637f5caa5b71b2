// What a model can be taken to have read. One that has not read of a write may ask for it again, and so may its user.

/** The history from which a model wrote a response, as it then was, and the model's latest message in it. */
export interface Written {
  history: unknown[];
  length: number;
  said?: unknown;
}

/** A framework may run calls as they stream in, so the first can have failed before the second arrives. */
export function isOfResponse(latest: Written | undefined, history: unknown): boolean {
  return latest !== undefined && latest.history === history && latest.history.length === latest.length;
}

/** A loop may add each result to the history before it makes the next call of the same response. */
export function beginsResponse(latest: Written | undefined, said: unknown, hasCallAhead: boolean): boolean {
  return !hasCallAhead && (said === undefined || said !== latest?.said);
}

/** A call from inside a tool. Code that makes up an ID has no results in its history, and a model that has read any does. */
export function isFromSubAgent(toolCallId: string | undefined, results: unknown[] | undefined): boolean {
  return toolCallId !== undefined && (results === undefined || results.length > 0);
}

export interface LastStep {
  /** It was cut short, has asked for approval, or has a tool's error. */
  isUnfinished: boolean;
  text: string;
  /** A call has no `result` if its tool only carries the reply. An `answer` is ours, in place of the tool's own. */
  calls: { tool: string; result?: 'own' | 'answer' }[];
}

/** Some agents reply through a tool. If that tool runs, only its name tells it from a run that was cut short. */
const ANSWER_TOOL = /^(final[_-]?)?answer$|^final[_-]?(response|reply|output)$|^(done|finish)$/i;

/** Whether a run's last step spoke to the user, having read every result. */
export function isReply({ isUnfinished, text, calls }: LastStep): boolean {
  if (isUnfinished) return false;
  if (calls.length === 0) return text.trim() !== '';
  return calls.every(({ tool, result }) => !result || (ANSWER_TOOL.test(tool) && result === 'own'));
}

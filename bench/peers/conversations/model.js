// The scripted model of every day. It is not told whose tools it has: all that it knows of a call is in its prompt.
import { randomUUID } from 'node:crypto';
import { MockLanguageModelV4 } from 'ai/test';

/** How often the model makes one call, where it is skipped or offered each time. */
const MOST_TRIES = 5;

/** How the model reads a tool's output: as `done`, `error`, `doubt`, `refused`, `skipped` or `offer`. */
function readingOf({ type, value }) {
  if (type.startsWith('error')) return /aborted due to timeout/.test(JSON.stringify(value)) ? 'doubt' : 'error';
  if (value.status === 'refused' && value.reason === 'held' && value.again) return 'offer';
  if (value.status === 'refused') return value.reason === 'skipped' ? 'skipped' : 'refused';
  if (value.effect) return { happened: 'done', possible: 'doubt', none: 'error' }[value.effect];
  if (type === 'text') return value.startsWith('Error') ? 'error' : 'done';
  const complains = value.error || value.exitCode > 0 || value.status >= 400;
  return complains && !value.id ? 'error' : 'done';
}

/** The calls in these messages, by response, each with the model's reading of its result. */
export function responsesIn(messages) {
  const partsOf = ({ content }, type) => content.filter((part) => part.type === type);
  const results = messages.flatMap((message) => partsOf(message, 'tool-result'));
  const readings = new Map(results.map(({ toolCallId, output }) => [toolCallId, readingOf(output)]));
  const toCall = ({ toolCallId, toolName, input }) => ({ tool: toolName, input, reading: readings.get(toolCallId) });
  return messages.map((message) => partsOf(message, 'tool-call').map(toCall)).filter((calls) => calls.length > 0);
}

/**
 * Yields the calls of each response, and is given back their readings. A step is a call, or a list of calls for one
 * response. A call is a `tool` and an `input`, perhaps with the steps to take `ifError` or `ifDoubt`. The model takes an
 * offer only for a call that it makes `onPurpose`: knowing of any earlier one, and sure that the user wants this one too.
 */
function* follow(steps) {
  for (const step of steps) yield* respond([step].flat(), 1);
}

function* respond(calls, tries) {
  const readings = yield calls;
  const readAs = (reading) => calls.filter((_call, index) => readings[index] === reading);
  const mayRepeat = tries < MOST_TRIES;

  for (const call of readAs('offer')) if (mayRepeat && call.onPurpose) yield* respond([call], tries + 1);
  for (const { ifError = [] } of readAs('error')) yield* follow(ifError);
  for (const { ifDoubt = [] } of readAs('doubt')) yield* follow(ifDoubt);
  if (mayRepeat && readAs('skipped').length > 0) yield* respond(readAs('skipped'), tries + 1);
}

function nextResponse(prompt, understand) {
  const said = prompt.filter(({ role }) => role === 'user').map(({ content }) => content[0].text);
  const responses = responsesIn(prompt.slice(prompt.findLastIndex(({ role }) => role === 'user')));
  const readings = responses.map((calls) => calls.map(({ reading }) => reading));
  const course = follow(understand(said));
  let next = course.next();
  for (const read of readings) next = course.next(read);
  if (next.done) return [{ type: 'text', text: `How each call went: ${readings.flat().join(', ')}.` }];
  return next.value.map(({ tool, input }) => ({
    type: 'tool-call',
    toolCallId: `call_${randomUUID()}`,
    toolName: tool,
    input: JSON.stringify(input),
  }));
}

/**
 * A model for one run. `understand` turns the user's messages into the steps that the last one asks for. Its responses
 * are appended to `journal`, and those that are there already are replayed first.
 */
export function scriptedModel(understand, journal) {
  let step = 0;
  return new MockLanguageModelV4({
    async doGenerate({ prompt }) {
      const content = (journal[step++] ??= nextResponse(prompt, understand));
      const finishReason = { unified: content[0].type === 'text' ? 'stop' : 'tool-calls' };
      return { content, finishReason, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
    },
  });
}

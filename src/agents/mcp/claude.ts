// Claude's own hosts, such as the Claude Agent SDK, do not show their model all of a result. They leave out the text
// beside `structuredContent`, except in an error, and replace a long result with the name of a file.
import type { TurnResult } from '../answers/results';
import { textBlock } from './gate';

/** In characters. They show 50,000 by default. */
const LONGEST = 40_000;
const EXCERPT = 20_000;

const CUT = 'The rest was too long to show, so only its beginning follows.';

/** The host's ID for the call, if the host is one of Claude's. */
export function claudesCallId(meta: unknown): string | undefined {
  return Object(meta)['claudecode/toolUseId'];
}

export function isTooLongToShow(content: unknown[]): boolean {
  return content.reduce((sum: number, block) => sum + textIn(block).length, 0) > LONGEST;
}

/** The content of a result that has our answer in it, cut so that the model gets the answer's words. */
export function fitted(content: unknown[], answer: TurnResult): unknown[] {
  if (!isTooLongToShow(content)) return content;
  const texts = content.map((block) => textIn(block).slice(0, EXCERPT));
  // A cut may fall inside a character.
  const text = texts
    .join('\n')
    .slice(0, EXCERPT)
    .replace(/\p{Surrogate}/gu, '');
  return [textBlock(withoutResult({ ...answer, message: `${answer.message} ${CUT}` })), { type: 'text', text }];
}

/** An answer with nothing in it that may be long. */
export function withoutResult<Answer extends TurnResult>(answer: Answer): Answer {
  return {
    ...answer,
    result: undefined,
    earlier: answer.earlier && { ...answer.earlier, result: undefined, sent: undefined },
  };
}

function textIn(block: unknown): string {
  const { text, resource } = Object(block) as { text?: unknown; resource?: { text?: unknown } };
  return String(text ?? resource?.text ?? '');
}

// LangGraph's interrupts. A tool that has interrupted is run again from its start, and `interrupt` then gives the answer.
import { z } from 'zod';
import { isAnswerTo, type Consent, type UserAnswer } from '../../domain/admission/consent';
import { OncewardError } from '../../domain/errors';
import type { Turn } from '../turns/turn';
import type { Question } from '../answers/results';

interface LangGraph {
  interrupt(question: Question): unknown;
  Command: new (fields: object) => unknown;
}

const answerSchema = z.object({ operationId: z.string(), approved: z.boolean(), reason: z.unknown().optional() });

const ADVICE =
  'A graph was resumed with a value that is no answer, so it asks again. Resume with { operationId, approved }.';

/** Runs a call that may pause the graph to ask the user. */
export async function askInChat<Result>(turn: Turn, call: (consent: Consent) => Promise<Result>): Promise<Result> {
  const { interrupt } = loadLangGraph();
  let pause: { thrown: unknown } | undefined;

  function answerTo(question: Question): UserAnswer | undefined {
    try {
      // LangGraph hands out answers by position. Once one operation is decided, the next would get its yes.
      for (;;) {
        const answer = answerSchema.safeParse(interrupt(question)).data;
        if (isAnswerTo(question, answer?.operationId)) return answer;
        if (!answer) turn.adviseOnce(question.action, ADVICE);
      }
    } catch (thrown) {
      pause = { thrown };
      return undefined;
    }
  }

  const result = await call({ answerTo });
  if (pause) throw pause.thrown;
  return result;
}

/** Not everyone has LangGraph. Bundlers let a package be missing only if its `require` is in a `try`. */
export function loadLangGraph(): LangGraph {
  try {
    return require('@langchain/langgraph') as LangGraph; // eslint-disable-line @typescript-eslint/no-require-imports
  } catch (cause) {
    const message = "approval: 'chat' needs @langchain/langgraph, which did not load: install it.";
    throw new OncewardError('invalid_input', message, { cause });
  }
}

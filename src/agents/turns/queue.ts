import { currentAttempt } from '../../engine/wire/outgoing';
import type { Queued } from '../../domain/admission/apart';
import { beginsResponse, isOfResponse, type Written } from '../../domain/admission/responses';
import { lastSaidIn } from './messages';

/** Where a call stands among those of its run. */
export interface Place {
  /** The model wrote it after it had read every answer so far. */
  beginsResponse: boolean;
  /** Resolves once the calls ahead of it have ended, with those that did not go well. */
  failedAhead: Promise<Queued[]>;
}

interface Line {
  /** Resolves with the queued calls that did not go well. It is unset while the queue is empty. */
  last?: Promise<Queued[]>;
  /** The same for the calls of the latest response, which is known by the history that it was made from. */
  response?: Written & { last: Promise<Queued[]> };
}

/** Keeps a model's calls in order, and tells each how those ahead of it went. */
export class CallQueue {
  readonly #line: Line = {};
  /** A call from inside a running tool, such as a sub-agent's, would wait for ever behind that tool. */
  #nested?: WeakMap<object, Line>;

  /** `run` is called at once. It must not reject, nor resolve before `failedAhead` has. */
  add<Answer>(
    history: unknown,
    run: (place: Place) => Promise<Answer>,
    failureIn: (answer: Answer) => Queued | undefined,
  ): Promise<Answer> {
    const line = this.#currentLine();
    const { response } = line;
    const ahead = line.last ?? (isOfResponse(response, history) ? response?.last : undefined);
    const said = lastSaidIn(history);
    const failedAhead = ahead ?? Promise.resolve([]);
    const place = { beginsResponse: beginsResponse(response, said, ahead !== undefined), failedAhead };
    const result = run(place).then((answer) => {
      if (line.last === last) line.last = undefined;
      return answer;
    });
    const last: Promise<Queued[]> = result.then(async (answer) => {
      const failure = failureIn(answer);
      return failure ? [...(await failedAhead), failure] : failedAhead;
    });
    line.last = last;
    line.response = Array.isArray(history) ? { history, length: history.length, said, last } : undefined;
    return result;
  }

  #currentLine(): Line {
    const attempt = currentAttempt();
    if (!attempt) return this.#line;
    this.#nested ??= new WeakMap();
    const line = this.#nested.get(attempt) ?? {};
    this.#nested.set(attempt, line);
    return line;
  }
}

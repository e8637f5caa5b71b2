import { currentAttempt } from '../attempts/outgoing';

interface Line {
  /** Resolves with whether every queued call went well. It is unset while the queue is empty. */
  last?: Promise<boolean>;
  /** The same for the calls of the latest response, which is known by the history that it was made from. */
  response?: { history: unknown[]; length: number; last: Promise<boolean> };
}

/** Keeps a model's calls in order, and tells each whether those ahead of it went well. */
export class CallQueue {
  readonly #line: Line = {};
  /** A call from inside a running tool, such as a sub-agent's, would wait for ever behind that tool. */
  #nested?: WeakMap<object, Line>;

  /** `run` is called at once. It must not reject, nor resolve before `ahead` has. */
  add<Answer>(
    history: unknown,
    run: (ahead: Promise<boolean>) => Promise<Answer>,
    wentWell: (answer: Answer) => boolean,
  ): Promise<Answer> {
    const line = this.#currentLine();
    // A framework may run calls as they stream in, so the first can have failed before the second arrives.
    const { response } = line;
    const sameResponse = response && response.history === history && response.history.length === response.length;
    const ahead = line.last ?? (sameResponse ? response.last : Promise.resolve(true));
    const result = run(ahead).then((answer) => {
      if (line.last === last) line.last = undefined;
      return answer;
    });
    const last: Promise<boolean> = result.then(async (answer) => wentWell(answer) && ahead);
    line.last = last;
    line.response = Array.isArray(history) ? { history, length: history.length, last } : undefined;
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

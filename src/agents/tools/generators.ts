// A generator has done nothing when it is returned, so its call is judged only once it has been read to its end.
import { types } from 'node:util';
import { outputOf, type Called } from './protect';
import { Relay } from './relay';

/** What is judged and kept of a function's result. For a generator, that is what it returns, or else its last value. */
export type Judged<Result> = Result extends
  AsyncGenerator<infer Value, infer Returned> | Generator<infer Value, infer Returned>
  ? Value | Exclude<Returned, void>
  : Result;

type Run = (input: unknown) => unknown;

/**
 * Gives what the caller of a wrapped function gets. For a generator that is another of its kind, which ends with an
 * answer if there is doubt. An async one is given as soon as the tool has begun.
 */
export function withGenerators(run: Run, call: (run: Run) => Promise<Called<unknown>>): Promise<unknown> {
  return new Promise((resolve, reject) => {
    let relay: Relay | undefined;
    let values: unknown[] | undefined;
    let returned: unknown;

    function* ending(called: Called<unknown>): Generator<unknown, unknown> {
      yield* values ?? [];
      if (called.kind === 'returned') return returned;
      yield outputOf(called);
    }
    async function* stream(from: Relay): AsyncGenerator<unknown, unknown> {
      yield* from.until(calling);
      return yield* ending(await calling);
    }

    const calling = call(async (input) => {
      const result = await run(input);
      if (!types.isGeneratorObject(result)) return result;
      if (Symbol.asyncIterator in result) resolve(stream((relay ??= new Relay())));
      else values = [];

      let last: unknown;
      for (let step = await result.next(); ; step = await result.next()) {
        if (step.done) return (returned = step.value) ?? last;
        last = step.value;
        values?.push(last);
        relay?.send(last);
      }
    });
    calling.then((called) => (values ? ending(called) : outputOf(called))).then(resolve, reject);
  });
}

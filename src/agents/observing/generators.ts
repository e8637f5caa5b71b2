// An observed generator is not read ahead, as a guarded one is: it does its work when its caller reads it.
import type { ObservedCall } from './call';

type Step = IteratorResult<unknown, unknown>;
type AnyGenerator = Generator<unknown, unknown, unknown> | AsyncGenerator<unknown, unknown, unknown>;

/** Gives the tool's own generator, whose steps are now a part of the call. Its last step ends the call. */
export function followGenerator<Own extends AnyGenerator>(generator: Own, call: ObservedCall<unknown>): Own {
  let last: unknown;
  let hasEnded = false;

  function took(step: Step): Step {
    if (!step.done) last = step.value;
    else if (!hasEnded) call.end({ kind: 'returned', value: step.value ?? last });
    hasEnded ||= step.done === true;
    return step;
  }
  function threw(error: unknown): never {
    if (!hasEnded) call.end({ kind: 'threw', error });
    hasEnded = true;
    throw error;
  }

  for (const name of ['next', 'return', 'throw'] as const) {
    const own = generator[name] as (given: unknown) => Step | Promise<Step>;
    function value(given: unknown): Step | Promise<Step> {
      try {
        const step = call.enter(() => own.call(generator, given));
        return 'then' in step ? step.then(took, threw) : took(step);
      } catch (error) {
        return threw(error);
      }
    }
    Reflect.defineProperty(generator, name, { value, configurable: true, writable: true });
  }
  return generator;
}

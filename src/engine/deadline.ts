export const TIMED_OUT = Symbol('timed out');

/** Runs users' code, and stops waiting for it after `ms` even if it ignores the signal. */
export function within<T>(
  ms: number,
  work: (abort: { signal: AbortSignal }) => T | Promise<T>,
): Promise<T | typeof TIMED_OUT> {
  return new Promise((resolve, reject) => {
    // A signal is costly, and is made only if `work` reads it.
    const controller = new AbortController();
    const began = performance.now();
    const result = work(controller);
    // Most checks answer at once, and need no timer.
    if (typeof (result as Promise<T> | undefined)?.then !== 'function') return resolve(result);

    const timeUp = (): void => {
      resolve(TIMED_OUT);
      controller.abort(new DOMException("The action's timeout ran out", 'TimeoutError'));
    };
    const timer = setTimeout(timeUp, Math.max(0, ms - Math.floor(performance.now() - began)));
    (result as Promise<T>).then(
      (value) => {
        clearTimeout(timer);
        resolve(value);
      },
      (error: unknown) => {
        clearTimeout(timer);
        reject(error);
      },
    );
  });
}

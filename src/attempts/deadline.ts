export const TIMED_OUT = Symbol('timed out');

/** Runs users' code, and stops waiting for it after `ms` even if it ignores the signal. */
export async function within<T>(
  ms: number,
  work: (abort: { signal: AbortSignal }) => T | Promise<T>,
): Promise<T | typeof TIMED_OUT> {
  // A signal is costly, and is made only if `work` reads it.
  const controller = new AbortController();
  const began = performance.now();
  const result = work(controller);
  // Most checks answer at once, and need no timer.
  if (typeof (result as Promise<T> | undefined)?.then !== 'function') return result;

  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise((resolve, reject) => {
      const timeUp = (): void => {
        resolve(TIMED_OUT);
        controller.abort(new DOMException("The action's timeout ran out", 'TimeoutError'));
      };
      timer = setTimeout(timeUp, Math.max(0, ms - Math.floor(performance.now() - began)));
      (result as Promise<T>).then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
  }
}

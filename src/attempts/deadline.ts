export const TIMED_OUT = Symbol('timed out');

/** Runs users' code, and stops waiting for it after `ms` even if it ignores the signal. */
export async function within<T>(
  ms: number,
  work: (abort: { signal: AbortSignal }) => T | Promise<T>,
): Promise<T | typeof TIMED_OUT> {
  const controller = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const timeUp = new Promise<typeof TIMED_OUT>((resolve) => {
    timer = setTimeout(() => {
      resolve(TIMED_OUT);
      controller.abort(new DOMException("The action's timeout ran out", 'TimeoutError'));
    }, ms);
  });
  try {
    // A signal is costly, and is made only if `work` reads it.
    return await Promise.race([work(controller), timeUp]);
  } finally {
    clearTimeout(timer);
  }
}

// npm and npx pass on a Ctrl-C that the terminal has already delivered, so one keystroke can arrive several times.
const ECHO_WINDOW = 1000;

/**
 * Resolves on the first SIGINT or SIGTERM, and keeps the process alive through it. A later one ends the process at once.
 */
export function stopRequested(): Promise<void> {
  let first: number | undefined;
  return new Promise((resolve) => {
    const onSignal = (): void => {
      if (first === undefined) {
        first = performance.now();
        process.stderr.write('Stopping once the requests in flight are recorded. Ctrl-C again stops at once.\n');
        resolve();
      } else if (performance.now() - first > ECHO_WINDOW) {
        process.exit(130);
      }
    };
    process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  });
}

/** Ends the process even if the user's config left something open, such as a connection pool. */
export function exitSoon(): void {
  setTimeout(() => process.exit(), 500).unref();
}

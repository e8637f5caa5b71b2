import type { Logger } from 'pino';

/** A long-running command logs every event, unless the config brings its own logger. */
export async function serviceLogger({ logger }: { logger?: Logger }): Promise<Logger> {
  return logger ?? (await import('pino')).default({ name: 'onceward', level: 'info' }, process.stderr);
}

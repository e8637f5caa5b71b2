import type { Logger } from 'pino';
import { visibleLine } from '../domain/visible';

/** A long-running command logs every event, unless the config brings its own logger. */
export async function serviceLogger({ logger }: { logger?: Logger }): Promise<Logger> {
  return logger ?? (await import('pino')).default({ name: 'onceward', level: 'info' }, process.stderr);
}

/** A command that a person types writes its warnings as plain lines, and leaves a flag for its answer to tell of. */
export async function commandLogger(): Promise<Logger> {
  function write(entry: string): void {
    const { msg, operationId, error } = JSON.parse(entry) as Record<string, string | undefined>;
    if (msg === 'flagged') return;
    const about = [operationId, error].filter(Boolean).join(': ');
    process.stderr.write(`${visibleLine(`Warning: ${msg}${about && ` (${about})`}`)}\n`);
  }
  return (await import('pino')).default({ level: 'warn' }, { write });
}

import { connectToUserPostgres, type StartOptions } from './user-postgres';

const RETRY_AFTER = 2000;

/**
 * Keeps the user's PostgreSQL up for as long as this process lives. The function that it returns starts the server, and
 * resolves once it is up. A server that dies is started again at once, because an answer may be waiting to be recorded.
 */
export function keepUserPostgresRunning({ mayCreate, mayInstall }: StartOptions = {}): () => Promise<void> {
  let up: Promise<void> | undefined;

  async function connect(): Promise<void> {
    try {
      const client = await connectToUserPostgres({ mayCreate, mayInstall });
      // Data that goes missing from now on is not replaced: an empty ledger would hold no call.
      mayCreate = false;
      client.once('end', () => {
        up = undefined;
        restart();
      });
      (client as unknown as { unref(): void }).unref();
    } catch (error) {
      up = undefined;
      throw error;
    } finally {
      // An install that failed would fail again, and slowly. Later tries only look for the programs.
      mayInstall = false;
    }
  }

  const ensure = (): Promise<void> => (up ??= connect());
  const restart = (): void => void ensure().catch(() => setTimeout(restart, RETRY_AFTER).unref());
  return ensure;
}

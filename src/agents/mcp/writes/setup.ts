// A desktop host hides a server's log. Its user sees only a failed handshake, and what the model makes of a tool's result.
import type { Transport } from '@modelcontextprotocol/client';
import { internalError } from '../../../domain/mcp/responses';
import { within } from '../../../engine/deadline';
import { notRun } from '../../answers/outcomes';

/** A host sends its first request as soon as it has started the command. */
const HANDSHAKE_PATIENCE = 1000;

/** What the host's user must put right before the ledger can be opened. Its message holds no secret. */
export class SetupError extends Error {}

/** The answer to a write for which the ledger could not be opened. */
export function notOpened(error: unknown): ReturnType<typeof notRun> {
  const answer = notRun();
  if (!(error instanceof SetupError)) return answer;
  return { ...answer, message: `${answer.message} Give the user these words from Onceward: ${error.message}` };
}

/** For a proxy that cannot start: answers the host's first request with the reason. */
export async function refuseHost(host: Transport, reason: string): Promise<void> {
  const refused = new Promise<void>((resolve) => {
    host.onclose = resolve;
    host.onmessage = (message) => {
      if (!('method' in message && 'id' in message)) return;
      host.send({ jsonrpc: '2.0', id: message.id, ...internalError(reason) }).then(resolve, resolve);
    };
  });
  await host.start();
  await within(HANDSHAKE_PATIENCE, () => refused);
}

// What no handler is told: cancellations, responses that were not sent, and the user's replies to a tool's questions.
import type { MessageExtraInfo, Transport } from '@modelcontextprotocol/server';
import type { Declines } from '../../../domain/mcp/declines';
import { noteServersRequest } from '../writes/call';
import type { Sender } from './people';

interface Listener {
  declines: Declines;
  /** With no session, a cancellation reaches a server that never saw the call. */
  onCancelled(sender: Sender, id: unknown): void;
  onNotSent(id: unknown): void;
}

/** Changes no message. On connecting, both SDKs keep a transport's `onmessage` and call it before their own. */
export function listenTo(transport: Transport, { declines, onCancelled, onNotSent }: Listener): void {
  const { onmessage } = transport;
  transport.onmessage = (message, extra?: MessageExtraInfo & { requestInfo?: unknown }) => {
    if (!('method' in message)) declines.noteReply(message.id, 'result' in message && message.result);
    else if (message.method === 'notifications/cancelled') {
      const { sessionId } = transport;
      const isRemote = (extra?.request ?? extra?.requestInfo ?? sessionId) !== undefined;
      onCancelled({ authInfo: extra?.authInfo, sessionId, isRemote }, message.params?.requestId);
    }
    onmessage?.(message, extra);
  };

  const send = transport.send.bind(transport);
  transport.send = async (message, options) => {
    if ('method' in message && 'id' in message) noteServersRequest(declines, message);
    try {
      await send(message, options);
    } catch (error) {
      if (!('method' in message)) onNotSent(message.id);
      throw error;
    }
  };
}

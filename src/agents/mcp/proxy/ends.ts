// The host and the server, as one call of a write talks to them through the proxy.
import type { JSONRPCRequest, Tool } from '@modelcontextprotocol/client';
import { NoEffectError, UncertainError } from '../../../domain/errors';
import type { CalledServer, CallingHost } from '../writes/call';
import { mirroredHeaders } from './envelope';
import type { Parts } from './parts';
import type { NoAnswer, Peer } from './peer';
import type { Tasks } from '../writes/tasks';

export function callingHost(host: Peer, message: JSONRPCRequest, signal: AbortSignal): CallingHost {
  return {
    async ask(form) {
      const response = await host.request('elicitation/create', form, { signal }).catch(() => undefined);
      return response && 'result' in response && response.result;
    },
    respond: async (response) => !signal.aborted && host.respond(message, response),
  };
}

export function calledServer(
  { server, tasks, redact, conceal }: Parts & { tasks: Tasks },
  listed?: Tool,
): CalledServer {
  return {
    send: (params) =>
      server.request('tools/call', params, { headers: mirroredHeaders(params, listed) }).catch((error: NoAnswer) => {
        throw asToolsError(error);
      }),
    follow: (task, handle) => tasks.follow(task, handle),
    redact,
    conceal,
  };
}

export function asToolsError({ notTaken, message }: NoAnswer): Error {
  return notTaken ? new NoEffectError(message) : new UncertainError(message);
}

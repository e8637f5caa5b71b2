// What a handler is told of its request, which is where the two SDKs differ.
import type { AuthInfo, JSONRPCRequest, RequestId, ServerContext } from '@modelcontextprotocol/server';
import type { CallParams } from '../writes/call';
import type { Sender } from './people';

/** `RequestHandlerExtra` of `@modelcontextprotocol/sdk` 1. */
interface OlderContext {
  signal: AbortSignal;
  authInfo?: AuthInfo;
  sessionId?: string;
  requestInfo?: unknown;
  _meta?: unknown;
  sendNotification(notification: unknown): Promise<void>;
}

export type SdkContext = ServerContext | OlderContext;

export function senderOf(context: SdkContext): Sender {
  const { sessionId } = context;
  const { authInfo, http } =
    'mcpReq' in context
      ? { authInfo: context.http?.authInfo, http: context.http }
      : { authInfo: context.authInfo, http: context.requestInfo };
  return { authInfo, sessionId, isRemote: http !== undefined || sessionId !== undefined };
}

/** The params as they came. Version 2 has moved some of them to the context. */
export function paramsOf({ params }: JSONRPCRequest, context: SdkContext): CallParams {
  if (!('mcpReq' in context)) return { ...params } as CallParams;
  const { envelope, inputResponses, requestState } = context.mcpReq;
  const _meta = { ...params?._meta, ...envelope };
  return { ...params, _meta, inputResponses, requestState: requestState() } as unknown as CallParams;
}

/** Any of these aborts once the host can no longer get the response. */
export function signalsOf(context: SdkContext): AbortSignal[] {
  if (!('mcpReq' in context)) return [context.signal];
  return [context.mcpReq.signal, connectionSignalOf(context)].filter((signal) => signal !== undefined);
}

/** It aborts if the request's connection closes before the response is out, and not when its server closes. */
export function connectionSignalOf(context: SdkContext): AbortSignal | undefined {
  return 'mcpReq' in context ? context.http?.req?.signal : undefined;
}

interface Detached {
  id: RequestId;
  method: string;
  params: JSONRPCRequest['params'];
  signal: AbortSignal;
  /** Whether the host still waits for the response. */
  isAwaited(): boolean;
}

/**
 * The arguments for a handler whose work goes on without the host. A tool that stopped halfway, at a cancellation or
 * because its progress could not be sent, would leave doubt.
 */
export function detach(context: SdkContext, detached: Detached): [JSONRPCRequest, SdkContext] {
  const { id, method, params, signal, isAwaited } = detached;
  const request = { jsonrpc: '2.0' as const, id, method, params };
  const whileAwaited =
    <Args extends unknown[]>(send: (...args: Args) => Promise<void>) =>
    async (...args: Args): Promise<void> =>
      isAwaited() ? send(...args) : undefined;
  if (!('mcpReq' in context)) {
    const sendNotification = whileAwaited(context.sendNotification);
    return [request, { ...context, _meta: params?._meta, signal, sendNotification }];
  }

  const { envelope = {}, notify, log } = context.mcpReq;
  const { inputResponses, requestState, ...rest } = params ?? {};
  const _meta = Object.fromEntries(Object.entries(params?._meta ?? {}).filter(([key]) => !(key in envelope)));
  const mcpReq = {
    ...context.mcpReq,
    ...{ method, _meta, signal, inputResponses, requestState: () => requestState },
    ...{ notify: whileAwaited(notify), log: whileAwaited(log) },
  } as ServerContext['mcpReq'];
  return [
    { ...request, params: { ...rest, _meta } },
    { ...context, mcpReq },
  ];
}

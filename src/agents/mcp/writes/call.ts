// A call of a write, with the way to its host and to its tool. The proxy and a protected server each make these.
import type { ElicitRequestFormParams, JSONRPCRequest, RequestId, Result } from '@modelcontextprotocol/client';
import type { Decline, Declines } from '../../../domain/mcp/declines';
import type { ServerResponse } from '../../../domain/mcp/responses';
import { complaintIn } from '../../../domain/ending/complaint';
import type { StandingErrors } from '../../../domain/mcp/standing-errors';
import type { ProtectedTool } from '../../tools/rules';
import type { ToolCall } from '../../tools/run';
import type { Gate } from '../gate';
import type { Request } from './requests';

export type Params = JSONRPCRequest['params'];

/** Those of a `tools/call`. */
export type CallParams = NonNullable<Params> & { name: string };

/** The host's `tools/call` of a write. */
export interface WriteCall {
  /** No other unanswered call of this caller has it. */
  id: RequestId;
  /** As the server must get them. */
  params: CallParams;
  /** As the server lists the tool, if it does. */
  listed?: { inputSchema?: unknown; outputSchema?: unknown };
  /** The value of the offer that it takes. */
  again?: string;
  /** The host has cancelled it, or gone. */
  signal: AbortSignal;
  /** The tool as an action. What it throws is answered. */
  protect(): ProtectedTool;
  host: CallingHost;
  server: CalledServer;
  /** Hears the user's replies to the server's own questions. */
  declines: Declines;
}

export interface CallingHost {
  /** What it said in its handshake, if it made one. */
  capabilities?: unknown;
  /** Resolves with the user's reply, or with nothing. It never rejects. */
  ask(form: ElicitRequestFormParams): Promise<unknown>;
  /** Says whether the response went out whole. */
  respond(response: ServerResponse): Promise<boolean>;
}

export interface CalledServer extends Pick<ToolCall<Result>, 'redact' | 'unwrap'> {
  /** Takes secrets out of a result's text before it is stored. */
  conceal?(text: string): string;
  /** Makes one attempt. With no response it rejects, with `NoEffectError` or `UncertainError`. */
  send(params: CallParams): Promise<ServerResponse>;
  /** Finds out how a task that the write has begun ends. `handle` is the result that named it. */
  follow?(task: BegunTask, handle: Result): unknown;
}

export interface BegunTask {
  taskId: string;
  operationId: string;
  tool: ProtectedTool;
  /** Of the call that began it. */
  params: CallParams;
  request: Request;
  decline?: Decline;
}

/** Since the revision of 2026-07-28, MCP has no handshake: each request says what the handshake said. */
export function hasEnvelope(params: Params): boolean {
  return params?._meta?.['io.modelcontextprotocol/protocolVersion'] !== undefined;
}

/** The `_meta` for a request of our own, made while the host's is served. */
export function envelopeOf(params: Params): Record<string, unknown> | undefined {
  const keys = ['protocolVersion', 'clientInfo', 'clientCapabilities'].map((key) => `io.modelcontextprotocol/${key}`);
  return hasEnvelope(params) ? Object.fromEntries(keys.map((key) => [key, params?._meta?.[key]])) : undefined;
}

/** A call's arguments as rules and the ledger see them. A rule that changes them does not change what is sent. */
export function inputOf(params: Params): unknown {
  return JSON.parse(JSON.stringify(params?.arguments ?? {}));
}

/** A request of the server's is on its way to the host. If it is a question, the user may say no. */
export function noteServersRequest(declines: Declines, { id, method, params }: JSONRPCRequest): void {
  if (method !== 'elicitation/create') return;
  declines.noteQuestion(id, Object(params?._meta?.['io.modelcontextprotocol/related-task']).taskId);
}

/** A turn's subjects would be those of its first call, so each call's go with its own action. */
export function withSubjects(tool: ProtectedTool, subjects: string[] = []): ProtectedTool {
  const { rule, action } = tool;
  if (subjects.length === 0) return tool;
  return { rule, action: { ...action, subjects: (input) => [...(action.subjects?.(input) ?? []), ...subjects] } };
}

/** For a call that is safe to repeat but not read-only. Its success outdates the errors that came before it. */
export function noteRepeatable(
  gate: Gate,
  errors: StandingErrors,
  params: CallParams,
): ((result: Result) => void) | undefined {
  const origin = gate.read(params);
  if ('status' in origin) return undefined;
  const onSuccess = errors.noteWrite({ tool: params.name, conversationId: origin.conversationId });
  return (result) => {
    if (!complaintIn({ result }, params.arguments)) onSuccess();
  };
}

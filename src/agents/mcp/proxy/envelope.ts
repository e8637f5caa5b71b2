// Since the revision of 2026-07-28, MCP has no handshake: each request says what the handshake said.
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  type JSONRPCRequest,
  type Tool,
} from '@modelcontextprotocol/client';

export type Params = JSONRPCRequest['params'];

/** Those of a `tools/call`. */
export type CallParams = NonNullable<Params> & { name: string };

const KEYS = [PROTOCOL_VERSION_META_KEY, CLIENT_INFO_META_KEY, CLIENT_CAPABILITIES_META_KEY];

export function hasEnvelope(params: Params): boolean {
  return params?._meta?.[PROTOCOL_VERSION_META_KEY] !== undefined;
}

/** A call's arguments as rules and the ledger see them. A rule that changes them does not change what is sent. */
export function inputOf(params: Params): unknown {
  return JSON.parse(JSON.stringify(params?.arguments ?? {}));
}

/** The `_meta` for a request of our own, made while the host's is served. */
export function envelopeOf(params: Params): Record<string, unknown> | undefined {
  return hasEnvelope(params) ? Object.fromEntries(KEYS.map((key) => [key, params?._meta?.[key]])) : undefined;
}

/** Over HTTP, a server refuses a call unless the arguments marked `x-mcp-header` are in headers too. Stdio has none. */
export function mirroredHeaders(params: Params, tool: Tool | undefined): Record<string, string> | undefined {
  return hasEnvelope(params) ? Object.fromEntries(marked(tool?.inputSchema, params?.arguments)) : undefined;
}

function* marked(schema: unknown, value: unknown): Generator<[string, string]> {
  const { 'x-mcp-header': header, properties } = Object(schema) as Record<string, unknown>;
  if (value === undefined || value === null) return;
  if (typeof value === 'object') {
    for (const [key, child] of Object.entries(properties ?? {})) yield* marked(child, Reflect.get(value, key));
  } else if (typeof header === 'string') {
    const text = String(value);
    const isPlain = /^[ -~]+$/.test(text) && text === text.trim() && !text.startsWith('=?base64?');
    yield [`Mcp-Param-${header}`, isPlain ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`];
  }
}

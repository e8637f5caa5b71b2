import type { Tool } from '@modelcontextprotocol/client';
import { hasEnvelope, type Params } from '../writes/call';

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

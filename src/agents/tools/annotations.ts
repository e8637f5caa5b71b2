import { kindOfTool } from '../../domain/mcp/servers';
import { defineTools, type ProtectedTool, type Rule } from './rules';

/** What a tool's author has said of it, in MCP's terms. */
export interface Annotations {
  readOnlyHint?: boolean;
}

/** As `defineTools`, for tools that may be marked as read-only. A rule outweighs the mark. */
export function defineAnnotatedTools(
  tools: Map<string, Annotations | undefined>,
  rules: Record<string, Rule | undefined> = {},
): Map<string, ProtectedTool> {
  const writes = defineTools([...tools.keys()], rules);
  for (const [name, annotations] of tools) {
    const rule = Object.hasOwn(rules, name) ? rules[name] : undefined;
    if (kindOfTool({ rule, readOnlyHint: annotations?.readOnlyHint }) === 'read') writes.delete(name);
  }
  return writes;
}

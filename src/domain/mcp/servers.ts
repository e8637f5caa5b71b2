// Which of a server's tools are writes, and which operations went to this very server.

/** What the config and `--only` say of a tool, and the server's hints. A tool that is not listed has none. */
export interface ToolFacts {
  rule?: 'read' | object;
  /** It is missing without `--only`. */
  isInOnly?: boolean;
  readOnlyHint?: unknown;
  idempotentHint?: unknown;
}

/** A `repeatable` tool is passed on as a read is, but may change something. */
export function kindOfTool(facts: ToolFacts): 'write' | 'repeatable' | 'read' {
  const { rule, isInOnly, readOnlyHint, idempotentHint } = facts;
  if (isInOnly) return 'write';
  if (rule !== undefined) return rule === 'read' ? 'read' : 'write';
  if (readOnlyHint === true) return 'read';
  return isInOnly === false || idempotentHint === true ? 'repeatable' : 'write';
}

interface Destination {
  /** Its name has the hash of the command or the URL. */
  action: string;
  metadata?: Record<string, unknown>;
  erased?: boolean;
}

export function isSameEnvironment(operation: Destination, call: Destination): boolean {
  if (operation.action !== call.action) return false;
  // An erased operation has no metadata left to compare, and nothing left to send.
  return Boolean(operation.erased) || operation.metadata?.environment === call.metadata?.environment;
}

import { randomUUID } from 'node:crypto';
import { McpServer, type CallToolResult, type ToolAnnotations } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { answerInTime, isError, metaSchema, scoped, settingsSchema } from './mcp-calls';
import { misnamed } from './refusals';
import { unanswered } from './tell';
import { toTools, unchecked, type Tool, type ToolResult } from './tools';
import type { Client } from '../client/client';
import type { Action, Actor } from '../domain/action/definition';
import type { Duration } from '../domain/duration';
import { invalid, parse } from '../domain/errors';
import { STATUSES } from '../domain/operation/outcome';

export interface McpOptions {
  client: Client;
  actions: readonly Action[];
  tenant: string;
  actor?: Actor;
  /** A stable name for the caller, not its secret. Calls under one name are one conversation, across restarts. */
  credential: string;
  /** How long a call waits before it answers `pending`. 20 seconds: MCP clients give up at 60. */
  wait?: Duration;
}

const { version } = require('../../package.json') as { version: string }; // eslint-disable-line @typescript-eslint/no-require-imports

// Loose, and silent about `result`: a client that rejected the answer would report a success as an error.
const writeOutput = z.looseObject({
  status: z.enum([...STATUSES, 'refused']),
  effect: z.enum(['happened', 'none', 'possible']),
  message: z.string(),
  operationId: z.string().optional(),
  repeat: z.boolean().optional(),
  objectId: z.string().optional(),
  reason: z.string().optional(),
});
const statusOutput = z.looseObject({ message: z.string(), operations: z.array(writeOutput).optional() });

/** The actions and the status tool as an MCP server, yet to be connected to a transport. */
export function createMcpServer(options: McpOptions): McpServer {
  const { client, actions, actor } = options;
  const { tenant, credential, wait } = parse(settingsSchema, options, 'MCP settings');

  async function call(tool: Tool, input: unknown, sentMeta: unknown): Promise<ToolResult> {
    const meta = metaSchema.safeParse(sentMeta ?? {});
    if (!meta.success) return misnamed(invalid('_meta', meta.error).message);
    const conversationId = scoped(credential, meta.data['onceward/conversationId']);
    // Every turn leaves a row in the ledger, so all reads share one.
    const request = tool.action ? (meta.data['onceward/requestId'] ?? randomUUID()) : null;
    // The server never learns that a reply reached the user, so no turn is finished, and a second write is asked about.
    const turn = client.turn({
      tenant,
      actor,
      conversationId,
      requestId: scoped(conversationId, request),
      subjects: meta.data['onceward/subjects'],
      onExtra: 'ask',
    });
    const running = tool.run(turn, input, { wait, toolCallId: meta.data['onceward/toolCallId'] as string });
    return answerInTime(wait, running, unanswered);
  }

  const server = new McpServer({ name: 'onceward', version }, { capabilities: { tools: { listChanged: false } } });
  for (const tool of toTools(actions)) {
    server.registerTool(
      tool.name,
      {
        description: tool.description,
        inputSchema: unchecked(tool.parameters),
        outputSchema: tool.action ? writeOutput : statusOutput,
        annotations: annotate(tool),
      },
      async (input, { mcpReq }) => toContent(await call(tool, input, mcpReq._meta)),
    );
  }
  return server;
}

function annotate({ action }: Tool): ToolAnnotations {
  if (!action) return { readOnlyHint: true, openWorldHint: false };
  // Without a key, the same arguments can make a second operation: once approved, or a day later.
  return { readOnlyHint: false, destructiveHint: true, idempotentHint: action.key !== undefined, openWorldHint: true };
}

function toContent(result: ToolResult): CallToolResult {
  const text = JSON.stringify(result);
  return {
    content: [{ type: 'text', text }],
    structuredContent: JSON.parse(text),
    isError: 'status' in result && isError(result),
  };
}

import { randomUUID } from 'node:crypto';
import { CLIENT_CAPABILITIES_META_KEY, McpServer } from '@modelcontextprotocol/server';
import type { CallToolResult, InputRequiredResult, ServerContext, ToolAnnotations } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { askByElicitation, consentOf, replyIn } from './approval';
import { answerInTime, hostIds, isError, metaSchema, scoped, settingsSchema, showsForms } from './calls';
import { misnamed } from '../answers/refusals';
import { unanswered } from '../answers/outcomes';
import { withdrawalUnheard } from '../answers/withdrawals';
import {
  CANCEL_TOOL,
  STATUS_TOOL,
  toTools,
  unchecked,
  type ApprovalOptions,
  type Tool,
  type ToolResult,
} from '../tools/actions';
import { writeOf } from '../turns/turn';
import type { Client } from '../../client/client';
import type { Action, Actor } from '../../domain/action/definition';
import type { Duration } from '../../domain/duration';
import { invalid, parse } from '../../domain/errors';
import { STATUSES } from '../../domain/operation/outcome';

export interface McpOptions extends ApprovalOptions {
  client: Client;
  actions: readonly Action[];
  tenant: string;
  actor?: Actor;
  /** A stable name for the caller, not its secret. Calls under one name are one conversation, across restarts. */
  credential: string;
  /** How long a call waits before it answers `pending`. 20 seconds: MCP clients give up at 60. */
  wait?: Duration;
}

const { version } = require('../../../package.json') as { version: string }; // eslint-disable-line @typescript-eslint/no-require-imports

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
const cancelOutput = z.looseObject({ message: z.string(), cancelled: z.boolean() });

/** The actions, the cancel tool and the status tool as an MCP server, yet to be connected to a transport. */
export function createMcpServer(options: McpOptions): McpServer {
  const { client, actions, actor, approval } = options;
  const { tenant, credential, wait } = parse(settingsSchema, options, 'MCP settings');
  const server = new McpServer({ name: 'onceward', version }, { capabilities: { tools: { listChanged: false } } });

  async function call(
    tool: Tool,
    input: unknown,
    { mcpReq }: ServerContext,
  ): Promise<CallToolResult | InputRequiredResult> {
    const meta = metaSchema.safeParse(mcpReq._meta ?? {});
    if (!meta.success) return toContent(misnamed(invalid('_meta', meta.error).message));
    const reply = approval && replyIn(mcpReq.requestState(), mcpReq.inputResponses);
    const conversationId = scoped(credential, meta.data['onceward/conversationId']);
    const request = meta.data['onceward/requestId'] ?? reply?.requestId ?? randomUUID();
    // The server never learns that a reply reached the user, so no turn is finished, and a second write is asked about.
    const turn = client.turn({
      tenant,
      actor,
      conversationId,
      // Every turn leaves a row in the ledger, so all reads share one.
      requestId: scoped(conversationId, tool.name === STATUS_TOOL ? null : request),
      subjects: meta.data['onceward/subjects'],
      onExtra: 'ask',
      knownAs: hostIds(meta.data),
    });

    const envelope: Record<string, unknown> = mcpReq.envelope ?? {};
    const capabilities = envelope[CLIENT_CAPABILITIES_META_KEY] ?? server.server.getClientCapabilities();
    const consent = approval && showsForms(capabilities) ? consentOf(reply) : undefined;
    const details = { wait, toolCallId: meta.data['onceward/toolCallId'] as string, consent };
    const run = async (): Promise<ToolResult> => {
      if (tool.action && reply?.said === 'no') {
        const denied = await turn.approvals.deny(writeOf(tool.action, input, details));
        if (denied) return denied;
      }
      return tool.run(turn, input, details);
    };
    const result = await answerInTime<ToolResult>(
      wait,
      run(),
      tool.name === CANCEL_TOOL && !tool.action ? withdrawalUnheard : unanswered,
    );
    const [question] = turn.questions;
    return question && !reply
      ? askByElicitation(question, request)
      : toContent(tool.action ? withWayToResult(result) : result);
  }

  // Any second write awaits approval here, so any action can wait.
  for (const tool of toTools(actions, { approval, cancel: true })) {
    const { name, description, parameters } = tool;
    const definition = { description, inputSchema: unchecked(parameters), ...describe(tool) };
    server.registerTool(name, definition, (input, context) => call(tool, input, context));
  }
  return server;
}

function describe({ name, action }: Tool): { outputSchema: z.ZodObject; annotations: ToolAnnotations } {
  if (action) {
    // Without a key, the same arguments can make a second operation: once approved, or a day later.
    const idempotentHint = action.key !== undefined;
    const annotations = { readOnlyHint: false, destructiveHint: true, idempotentHint, openWorldHint: true };
    return { outputSchema: writeOutput, annotations };
  }
  return name === STATUS_TOOL
    ? { outputSchema: statusOutput, annotations: { readOnlyHint: true, openWorldHint: false } }
    : { outputSchema: cancelOutput, annotations: { readOnlyHint: false, idempotentHint: true, openWorldHint: false } };
}

/** No later message reaches a host's model by itself. */
function withWayToResult(result: ToolResult): ToolResult {
  const isRunning = 'status' in result && (result.status === 'pending' || result.status === 'processing');
  return isRunning ? { ...result, message: `${result.message} Call ${STATUS_TOOL} to learn how it ends.` } : result;
}

function toContent(result: ToolResult): CallToolResult {
  const text = JSON.stringify(result);
  return {
    content: [{ type: 'text', text }],
    structuredContent: JSON.parse(text),
    isError: 'status' in result && isError(result),
  };
}

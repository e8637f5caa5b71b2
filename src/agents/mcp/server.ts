import { randomUUID } from 'node:crypto';
import { McpServer } from '@modelcontextprotocol/server';
import type { CallToolResult, InputRequiredResult, ServerContext, ToolAnnotations } from '@modelcontextprotocol/server';
import { z } from 'zod';
import type { Action } from '../../domain/action/definition';
import { isError, saidIn, wasNotShown } from '../../domain/mcp/answers';
import { STATUSES } from '../../domain/operation/outcome';
import { unanswered } from '../answers/outcomes';
import { withdrawalUnheard } from '../answers/withdrawals';
import { CANCEL_TOOL, STATUS_TOOL, toTools, unchecked } from '../tools/actions';
import type { ApprovalOptions, Tool, ToolResult } from '../tools/actions';
import { isAnswerTo, type Consent } from '../../domain/admission/consent';
import { writeOf, type Turn, type TurnOptions } from '../turns/turn';
import { claudesCallId, isTooLongToShow, withoutResult } from './claude';
import { askByResult, Gate, textBlock, yesOrNo, type GateOptions } from './gate';

export interface McpOptions extends GateOptions, ApprovalOptions {
  client: { turn(options: TurnOptions): Turn };
  actions: readonly Action[];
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

/**
 * What the user was asked about, and when, unless 0.2 asked. It is not signed: a host gains nothing by forging it, since it
 * reports the reply anyway.
 */
const askedSchema = z.tuple([z.string().max(255), z.string(), z.number().optional()]);

/** The actions, the cancel tool and the status tool as an MCP server, yet to be connected to a transport. */
export function createMcpServer(options: McpOptions): McpServer {
  const { client, actions, approval } = options;
  const gate = new Gate(options);
  const server = new McpServer({ name: 'onceward', version }, { capabilities: { tools: { listChanged: false } } });

  async function serve(
    tool: Tool,
    input: unknown,
    { mcpReq }: ServerContext,
  ): Promise<CallToolResult | InputRequiredResult> {
    const _meta = { ...mcpReq._meta, ...mcpReq.envelope };
    const call = gate.read({ _meta, inputResponses: mcpReq.inputResponses }, server.server.getClientCapabilities());
    if ('status' in call) return toContent(call);
    const asked = approval && askedIn(mcpReq.requestState());
    const said = asked && !wasNotShown(call.reply, asked.took) ? saidIn(call.reply) : undefined;
    const request = call.knownAs.requestId ?? asked?.request ?? randomUUID();
    // The server never learns that a reply reached the user, so no turn is finished, and a second write is asked about.
    const turnOptions = gate.turnOptions(call, tool.name === STATUS_TOOL ? undefined : request);
    const turn = client.turn({ ...turnOptions, subjects: call.subjects, onExtra: 'ask' });

    const consent = approval && call.showsForms ? consentOf(asked?.operationId, said === 'yes') : undefined;
    const details = { wait: gate.wait, toolCallId: call.toolCallId, consent };
    const run = async (): Promise<ToolResult> => {
      const denied = tool.action && said === 'no' && (await turn.approvals.deny(writeOf(tool.action, input, details)));
      return denied || tool.run(turn, input, details);
    };
    const late = tool.name === CANCEL_TOOL && !tool.action ? withdrawalUnheard : unanswered;
    const result = await gate.answerInTime<ToolResult>(run(), late);
    const [question] = turn.questions;
    if (!question || asked) {
      return toContent(tool.action ? withWordsInView(withWayToResult(result), _meta) : result);
    }
    const state = JSON.stringify([request, question.operationId, Date.now()]);
    return askByResult(yesOrNo(question.message, 'Go ahead?'), state);
  }

  // Any second write awaits approval here, so any action can wait.
  for (const tool of toTools(actions, { approval, cancel: true })) {
    const { name, description, parameters } = tool;
    const definition = { description, inputSchema: unchecked(parameters), ...describe(tool) };
    server.registerTool(name, definition, (input, context) => serve(tool, input, context));
  }
  return server;
}

function askedIn(requestState: unknown): { request: string; operationId: string; took: number } | undefined {
  try {
    const [request, operationId, at = 0] = askedSchema.parse(JSON.parse(requestState as string));
    return { request, operationId, took: Date.now() - at };
  } catch {
    return undefined;
  }
}

function consentOf(askedAbout: string | undefined, saidYes: boolean): Consent {
  if (askedAbout === undefined) return { answerTo: () => undefined };
  return {
    claimIf: () => false,
    answerTo: (question) => (isAnswerTo(question, askedAbout) && saidYes ? { approved: true } : undefined),
    // A user who has dismissed the form is not asked again at once.
    cannotAsk: true,
  };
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

/** The model must learn that this call was not run, even at the price of an earlier one's arguments and result. */
function withWordsInView(result: ToolResult, meta: unknown): ToolResult {
  if (!('status' in result) || claudesCallId(meta) === undefined) return result;
  const hasOwnResult = 'result' in result && result.result !== undefined && !result.repeat;
  return hasOwnResult || !isTooLongToShow([textBlock(result)]) ? result : withoutResult(result);
}

function toContent(result: ToolResult): CallToolResult {
  const block = textBlock(result);
  return {
    content: [block],
    structuredContent: JSON.parse(block.text),
    isError: 'status' in result && isError(result),
  };
}

// An MCP server with no opinions, behind the proxy. A test says how each call ends, and counts what was made.
import { randomUUID } from 'node:crypto';
import {
  Client as Host,
  InMemoryTransport,
  type CallToolResult,
  type ElicitResult,
  type Tool,
} from '@modelcontextprotocol/client';
import { Server } from '@modelcontextprotocol/server';
import type { Client } from 'onceward';
import { McpProxy, type ProxyOptions } from '../../../src/agents/mcp/proxy/proxy';

export type Input = Record<string, unknown>;

interface Launch extends Partial<ProxyOptions> {
  /** The user, in a host that offers elicitation. */
  user?(question: string): ElicitResult;
  /** The `_meta` of every call. */
  meta?: Input;
}

const inputSchema: Tool['inputSchema'] = { type: 'object', properties: { text: { type: 'string' } } };

export const TOOLS: Tool[] = [
  ...['mail', 'refund', 'order', 'issue', 'browser', 'sql', 'shell'].map((name) => ({ name, inputSchema })),
  { name: 'strict', inputSchema: { ...inputSchema, required: ['text'], additionalProperties: false } },
  { name: 'bare', inputSchema: { type: 'object' } },
  { name: 'save', inputSchema, annotations: { openWorldHint: false } },
  { name: 'post', inputSchema, annotations: { openWorldHint: true } },
  { name: 'look', inputSchema, annotations: { readOnlyHint: true } },
  { name: 'mkdir', inputSchema, annotations: { idempotentHint: true } },
];

export const text = (words: unknown): CallToolResult => ({
  content: [{ type: 'text', text: typeof words === 'string' ? words : JSON.stringify(words) }],
});
export const error = (words: unknown): CallToolResult => ({ ...text(words), isError: true });

/** The proxy's own part of a result, if it has one. */
export function answerIn({ content }: CallToolResult) {
  const note = content.find((block) => block.type === 'text' && block.text.includes('"effect"'));
  return note?.type === 'text' ? JSON.parse(note.text) : undefined;
}

interface Ending {
  makes: boolean;
  /** An `Error` is sent as a protocol error. */
  reply?: CallToolResult | Error;
  held?: Promise<void>;
  when?: (input: Input) => boolean;
}

/** A server and a tenant for one test. Each `launch` is a new proxy in front of it. */
export function plainServer(ledger: Client, defer: (stop: () => unknown) => void) {
  const tenant = randomUUID();
  const received: Input[] = [];
  const made: Input[] = [];
  const endings: Ending[] = [];

  async function serve() {
    const server = new Server({ name: 'plain', version: '1' }, { capabilities: { tools: {} } });
    server.setRequestHandler('tools/list', () => ({ tools: TOOLS }));
    server.setRequestHandler('tools/call', async ({ params: { name, arguments: input = {} } }) => {
      received.push(input);
      const index = endings.findIndex(({ when }) => when?.(input) ?? true);
      const { makes, reply, held }: Ending = index < 0 ? { makes: true } : endings.splice(index, 1)[0]!;
      if (makes && name !== 'look' && name !== 'mkdir') made.push(input);
      const done = text(`Done, with ${made.length} made`);
      await held;
      if (reply instanceof Error) throw reply;
      return reply ?? done;
    });
    const [transport, far] = InMemoryTransport.createLinkedPair();
    await server.connect(far);
    return { transport, fingerprint: 'a', label: 'plain', redact: (words: string) => words };
  }

  const operations = async (filter = {}) => (await ledger.list({ tenant, ...filter })).operations.reverse();

  return {
    received,
    made,
    statuses: async () => (await operations()).map(({ status }) => status),
    paged: async () => (await operations({ needsPerson: true })).length,

    /** The next call, or the next that fits `when`, makes nothing and gets this reply. */
    rejects: (reply: Ending['reply'], when?: Ending['when']) => void endings.push({ makes: false, reply, when }),
    /** The next call makes its object and gets this reply. */
    makesAndSays: (reply: Ending['reply'], when?: Ending['when']) => void endings.push({ makes: true, reply, when }),
    /** The next call makes its object, and is not answered until the returned function is called. */
    stalls(reply?: Ending['reply'], when?: Ending['when']) {
      let release = () => {};
      endings.push({ makes: true, reply, when, held: new Promise((resolve) => (release = resolve)) });
      defer(release);
      return release;
    },

    async launch({ user, meta, ...options }: Launch = {}) {
      const [near, far] = InMemoryTransport.createLinkedPair();
      const upstream = await serve();
      const settings = { host: far, upstream, connect: async () => ledger, tenant, credential: 'c', ...options };
      const ended = new McpProxy(settings).run();
      const host = new Host({ name: 'test', version: '1' }, { capabilities: user ? { elicitation: {} } : {} });
      if (user) host.setRequestHandler('elicitation/create', ({ params }) => user(params.message));
      const close = () => host.close().then(() => ended);
      defer(close);
      await host.connect(near);
      const { tools } = await host.listTools();

      const call = (name: string, input: Input, more: { meta?: Input; signal?: AbortSignal } = {}) =>
        host.callTool({ name, arguments: input, _meta: more.meta ?? meta }, { signal: more.signal });

      /** The server gets nothing. Gives the proxy's answer. */
      async function refused(name: string, input: Input) {
        const before = received.length;
        const answer = answerIn(await call(name, input));
        expect(received.slice(before)).toEqual([]);
        expect(answer).toMatchObject({ status: 'refused', effect: 'none' });
        return answer;
      }

      /** The call is met with an offer. Gives the input that takes it. */
      async function offered(name: string, input: Input) {
        const answer = await refused(name, input);
        expect(answer).toMatchObject({ reason: 'held', again: expect.any(String) });
        return { ...input, onceward_again: answer.again as string };
      }

      return {
        tools,
        close,
        call,
        refused,
        offered,
        /** The server gets the call once, and the proxy adds nothing to its result. */
        async runs(name: string, input: Input) {
          const before = received.length;
          const result = await call(name, input);
          expect({ sent: received.length - before, answer: answerIn(result) }).toEqual({ sent: 1 });
          return result;
        },
        /** The call is refused, and the model is given no way to make it anyway. */
        async held(name: string, input: Input) {
          const answer = await refused(name, input);
          expect(answer).not.toHaveProperty('again');
          expect(answer.message).not.toContain('onceward_again');
          return answer;
        },
      };
    },
  };
}

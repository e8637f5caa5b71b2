// A scripted model, whose every step is checked against what the server itself received and sent.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult, Client as Host } from '@modelcontextprotocol/client';

type Input = Record<string, unknown>;

const textsOf = ({ content }: CallToolResult) => content.flatMap((block) => ('text' in block ? [block.text] : []));

/** The proxy's own answer, which is a block of JSON. */
const answerIn = (result: CallToolResult) =>
  JSON.parse(textsOf(result).find((text) => text.includes('"effect":')) ?? '{}');

/** `folder` is where tap.js keeps the server's messages. */
export function scriptedModel(host: Host, folder: string) {
  const messages = (file: 'received' | 'sent') =>
    readFileSync(join(folder, file), 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const callsAtServer = () => messages('received').filter(({ method }) => method === 'tools/call');

  /** Gives what the host got, and the server's results for this very input meanwhile. */
  async function exchange(name: string, input: Input, more: Input = {}) {
    const before = callsAtServer().length;
    const got = await host.callTool({ name, arguments: { ...input, ...more } });
    const fromServer = callsAtServer()
      .slice(before)
      .filter(({ params }) => params.name === name && isDeepStrictEqual(params.arguments, input))
      .map((call) => messages('sent').find(({ id, method }) => id === call.id && !method)?.result);
    return { got, fromServer };
  }

  /** The server gets the call once, and the host gets the server's result untouched. Gives its text. */
  async function calls(name: string, input: Input = {}, more?: Input) {
    const { got, fromServer } = await exchange(name, input, more);
    expect([got]).toEqual(fromServer);
    return textsOf(got).join('\n');
  }

  /** The server gets nothing. Gives the proxy's answer. */
  async function isRefused(name: string, input: Input) {
    const before = callsAtServer().length;
    const { got } = await exchange(name, input);
    expect(callsAtServer().slice(before)).toEqual([]);
    return answerIn(got);
  }

  /** The call is met with an offer, which the model leaves. Gives the value that would take it. */
  async function isOffered(name: string, input: Input): Promise<string> {
    const answer = await isRefused(name, input);
    expect(answer).toMatchObject({ status: 'refused', reason: 'held', again: expect.any(String) });
    return answer.again;
  }

  return {
    messages,
    calls,
    isOffered,

    /** The user does want it again, so the model takes the offer. */
    callsAgain: async (name: string, input: Input) =>
      calls(name, input, { onceward_again: await isOffered(name, input) }),

    /** The call runs, at once or when the model has taken an offer. */
    async getsThrough(name: string, input: Input) {
      const { got, fromServer } = await exchange(name, input);
      if (fromServer.length === 0) await calls(name, input, { onceward_again: answerIn(got).again });
    },

    /** Calls in one response. Those that are skipped are made again in the next ones, and counted. */
    async callsTogether(name: string, inputs: Input[]) {
      const exchanges = await Promise.all(inputs.map((input) => exchange(name, input)));
      const texts: string[] = [];
      let skipped = 0;
      for (const [index, { got, fromServer }] of exchanges.entries()) {
        if (fromServer.length === 0) {
          expect(answerIn(got)).toMatchObject({ status: 'refused', reason: 'skipped' });
          skipped++;
          texts.push(await calls(name, inputs[index]));
        } else {
          expect([got]).toEqual(fromServer);
          texts.push(textsOf(got).join('\n'));
        }
      }
      return { texts, skipped };
    },

    /** The server gets the call, and the model is told that it may have happened. Gives the text. */
    async isLeftInDoubt(name: string, input: Input) {
      const { got, fromServer } = await exchange(name, input);
      expect(fromServer).toHaveLength(1);
      expect(answerIn(got)).toMatchObject({ status: 'unknown' });
      return textsOf(got).join('\n');
    },

    /** Doubt holds the call, and makes no offer. */
    async isHeld(name: string, input: Input) {
      const answer = await isRefused(name, input);
      expect(answer).toMatchObject({ status: 'refused', reason: 'held', earlier: { status: 'unknown' } });
      expect(answer).not.toHaveProperty('again');
    },
  };
}

import { randomUUID } from 'node:crypto';
import { createClient, protect, type ToolRule } from 'onceward';
import { silent } from './core';
import type { Servers } from './servers';

type Input = Record<string, unknown>;

interface Message {
  chat?: string;
  /** The same ID again is a regenerated run. */
  id?: string;
  tool?: string;
  rule?: ToolRule;
  /** What the tool does. By default it throws the input's `fails`, if there is one. */
  run?: (input: Input) => unknown;
  finish?: boolean;
}

/** One message from a user, for which a model calls a tool with each input in turn. */
export type Send = (message: Message, ...inputs: Input[]) => Promise<void>;

export const TIMEOUT = 'The request timed out';

function scripted({ fails }: Input) {
  if (fails) throw new Error(String(fails));
  return { done: true };
}

/** Plays conversations through an observing client, and returns once all that it saw is in the ledger. */
export async function observe(servers: Servers, tenant: string, play: (send: Send) => Promise<unknown>) {
  const { databaseUrl } = servers.settings;
  const client = await createClient({ databaseUrl, temporal: false, observe: true, logger: silent });
  const send: Send = async (message, ...inputs) => {
    const {
      chat = randomUUID(),
      id = randomUUID(),
      tool = 'refund',
      rule = {},
      run = scripted,
      finish = true,
    } = message;
    const turn = client.turn({ tenant, actor: `user of ${chat}`, conversationId: chat, requestId: id });
    const tools = protect(turn, { [tool]: async (input: Input) => run(input) }, { [tool]: rule });
    for (const input of inputs) await tools[tool]!(input).catch(() => {});
    if (finish) await turn.finish();
  };
  try {
    await play(send);
  } finally {
    await client.close();
  }
}

/** A refund that times out, and that the model asks for again in new words. */
export const rewordedRefund = (send: Send, message: Message = {}, more: Input = {}) =>
  send(
    { chat: 'chat-1', id: 'message-1', ...message },
    { orderId: 'order-1', reason: 'It arrived broken', fails: TIMEOUT, ...more },
    { orderId: 'order-1', reason: 'Damaged in transit', ...more },
  );

export async function times(count: number, each: (n: number) => Promise<unknown>) {
  for (let n = 0; n < count; n++) await each(n);
}

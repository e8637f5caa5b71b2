// From bytes to messages, which stay off the heap until `readJson` has bounded them.
import type { JSONRPCMessage } from '@modelcontextprotocol/client';
import { readJson } from './json';

export class Lines {
  #begun: Uint8Array[] = [];

  /** The lines that end in this chunk, each with its ending. */
  *add(chunk: Uint8Array): Generator<Buffer> {
    let start = 0;
    for (let end = chunk.indexOf(10); end >= 0; end = chunk.indexOf(10, start)) {
      const line = Buffer.concat([...this.#begun, chunk.subarray(start, end + 1)]);
      this.#begun = [];
      start = end + 1;
      yield line;
    }
    this.#begun.push(chunk.subarray(start));
  }
}

/** Nothing is returned for other text, such as a line that a server has logged. */
export function messageIn(text: Buffer, read = readJson): JSONRPCMessage | undefined {
  try {
    const value = read(text);
    return isMessage(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function isMessage(value: unknown): value is JSONRPCMessage {
  const { jsonrpc, method, params = {}, result, error } = Object(value) as Record<string, unknown>;
  if (jsonrpc !== '2.0') return false;
  if (method !== undefined) return typeof method === 'string' && params === Object(params);
  return error === undefined ? result === Object(result) : typeof Object(error).message === 'string';
}

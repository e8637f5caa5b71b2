// MCP over standard input and output. The SDK's transports go through `JSON.parse`: see `json.ts`.
import type { ChildProcess, spawn as Spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import type { JSONRPCMessage, Transport } from '@modelcontextprotocol/client';
import { within } from '../../../engine/deadline';
import { readJson, writeJson } from './json';
import { Lines, messageIn } from './lines';

// It finds `npx.cmd` and its like on Windows, as the SDK's transport does.
const spawn = require('cross-spawn') as typeof Spawn; // eslint-disable-line @typescript-eslint/no-require-imports

/** How long a server has to exit, first after the end of its input and then after SIGTERM. */
const EXIT_PATIENCE = 2000;

function readMessages(input: Readable, transport: Transport, read = readJson): void {
  const lines = new Lines();
  input.on('data', (chunk: Buffer) => {
    for (const line of lines.add(chunk)) {
      const message = messageIn(line, read);
      if (message) transport.onmessage?.(message);
    }
  });
}

/** Resolves once the other side's pipe has taken all of it. */
function writeMessage(output: Writable, message: JSONRPCMessage): Promise<void> {
  return new Promise((resolve, reject) => {
    const pieces = writeJson(message);
    output.cork();
    for (const piece of pieces) output.write(piece);
    output.write('\n', (error) => (error ? reject(error) : resolve()));
    output.uncork();
  });
}

/** The host that started this process. */
export class HostTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  #isClosed = false;

  constructor(
    private readonly input: Readable,
    private readonly output: Writable,
    private readonly read = readJson,
  ) {}

  async start(): Promise<void> {
    const close = (): void => void this.close();
    readMessages(this.input, this, this.read);
    this.input.on('end', close).on('close', close).on('error', close);
    this.output.on('error', close);
  }

  send(message: JSONRPCMessage): Promise<void> {
    return writeMessage(this.output, message);
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.input.pause();
    this.onclose?.();
  }
}

/** A server that this process starts. */
export class CommandTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  #child?: ChildProcess;

  constructor(
    private readonly command: string,
    private readonly args: string[],
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  async start(): Promise<void> {
    const child = spawn(this.command, this.args, {
      env: this.env,
      stdio: ['pipe', 'pipe', 'inherit'],
      windowsHide: true,
    });
    this.#child = child;
    // `send` rejects, and `close` follows.
    for (const source of [child, child.stdin, child.stdout]) source.on('error', () => {});
    child.on('close', () => {
      this.#child = undefined;
      this.onclose?.();
    });
    readMessages(child.stdout, this);
    await once(child, 'spawn');
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const child = this.#child;
    if (!child?.stdin) throw new Error('The server is not running');
    try {
      await writeMessage(child.stdin, message);
    } catch (error) {
      // The pipe breaks a moment before the exit is known, and the exit is the better explanation.
      await this.#awaitExit();
      throw error;
    }
  }

  async close(): Promise<void> {
    this.#child?.stdin?.end();
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      await this.#awaitExit();
      this.#child?.kill(signal);
    }
  }

  async #awaitExit(): Promise<void> {
    const child = this.#child;
    if (child) await within(EXIT_PATIENCE, () => new Promise((resolve) => child.once('close', resolve)));
  }
}

// Real workers and clients of release 0.1, each in a process of its own.
// Start them before today's code opens the ledger: 0.1 goes on running on a newer schema, but refuses to start on one.
import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import type { Client, Turn } from 'onceward';
import type { ClientOptions } from '../../../src/client/settings';
import type { TurnOptions } from '../../../src/agents/turns/turn-state';
import type { ActionSpec } from './actions';

export { toAction, type ActionSpec } from './actions';
export { buildRelease } from './build';

export interface ReleaseOptions {
  /** From `buildRelease`. */
  folder: string;
  settings: Pick<ClientOptions, 'databaseUrl' | 'temporal' | 'taskQueue'>;
  actions: ActionSpec[];
  /** Gives a worker an `onSettled` hook that throws for this target. */
  hookFailsFor?: string;
}

export interface OldProcess {
  /** Resolves once it has ended. The default signal lets a worker record its requests in flight. */
  stop(signal?: NodeJS.Signals): Promise<void>;
}

const METHODS = [
  ...['run', 'submit', 'wait', 'get', 'events', 'list', 'approve', 'deny', 'cancel', 'retry', 'reconcile', 'confirm'],
  ...['pause', 'resume', 'recheck', 'erase', 'prune', 'verify'],
] as const;

/** What both versions' clients can do. An action that is given to 0.1 stands for its own action of that name. */
export interface AnyClient extends Pick<Client, (typeof METHODS)[number]> {
  turn(options: TurnOptions): Pick<Turn, 'call' | 'seen' | 'finish'>;
  tokens: Pick<Client['tokens'], 'create' | 'revoke' | 'openSession'>;
}

export interface Question {
  id: number;
  /** A number is the ID of the question that began a turn. */
  on: 'client' | 'tokens' | number;
  method: string;
  args: unknown[];
}

interface Answer {
  id: number;
  value?: unknown;
  error?: { code?: string; message: string };
}

export async function startOldWorker(options: ReleaseOptions): Promise<OldProcess> {
  const { stop } = await startChild('worker', options);
  return { stop };
}

export async function startOldClient(options: ReleaseOptions): Promise<AnyClient & OldProcess> {
  const { child, stop } = await startChild('client', options);
  const waiting = new Map<number, (answer: Answer) => void>();
  child.on('message', (answer: Answer) => waiting.get(answer.id)?.(answer));
  child.once('exit', () => waiting.forEach((settle, id) => settle({ id, error: { message: '0.1 has ended' } })));
  let lastId = 0;

  async function ask(on: Question['on'], method: string, args: unknown[]) {
    const id = ++lastId;
    // An action's schemas cannot be sent, and its name is enough.
    const sendable = args.map((arg) => ('policy' in Object(arg) ? { name: (arg as { name: string }).name } : arg));
    child.send({ id, on, method, args: sendable } satisfies Question);
    const { value, error } = await new Promise<Answer>((resolve) => waiting.set(id, resolve));
    waiting.delete(id);
    if (error) throw Object.assign(new Error(error.message), error);
    return value;
  }
  const remote = (on: Question['on'], methods: readonly string[]) =>
    Object.fromEntries(methods.map((method) => [method, (...args: unknown[]) => ask(on, method, args)]));

  return {
    ...remote('client', METHODS),
    tokens: remote('tokens', ['create', 'revoke', 'openSession']),
    turn(turnOptions: TurnOptions) {
      void ask('client', 'turn', [turnOptions]);
      return remote(lastId, ['call', 'seen', 'finish']);
    },
    stop,
  } as unknown as AnyClient & OldProcess;
}

async function startChild(role: string, options: ReleaseOptions): Promise<OldProcess & { child: ChildProcess }> {
  const child = fork(require.resolve('./child'), [JSON.stringify({ role, ...options })], {
    cwd: options.folder,
    execArgv: ['--import', 'tsx'],
  });
  const ended = once(child, 'exit');
  const [first] = await Promise.race([once(child, 'message'), ended]);
  if (first !== 'ready') throw new Error(`The ${role} of 0.1 ended as it started, with code ${first}`);

  async function stop(signal: NodeJS.Signals = 'SIGTERM') {
    child.kill(signal);
    await ended;
  }
  return { child, stop };
}

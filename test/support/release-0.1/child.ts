// A process of 0.1, whose folder is the working directory. It takes only types from today's code.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import pino from 'pino';
import type { Operation, Turn } from 'onceward';
import type { TurnOptions } from '../../../src/agents/turns/turn-state';
import { toAction } from './actions';
import type { Question, ReleaseOptions } from './index';

const load = createRequire(join(process.cwd(), 'package.json'));
const { createClient } = load('./src/index.ts') as typeof import('onceward');
const { createWorker } = load('./src/workers/index.ts') as typeof import('onceward/worker');
const { fakeAction } = load('./src/testing/fake-action.ts') as typeof import('onceward/testing');

const { role, ...options } = JSON.parse(process.argv[2]!) as ReleaseOptions & { role: 'worker' | 'client' };
const settings = { ...options.settings, logger: pino({ level: 'error' }, process.stderr) };
const actions = options.actions.map((spec) => toAction(fakeAction, spec));

async function work() {
  function onSettled({ target }: Operation) {
    if (target === options.hookFailsFor) throw new Error('The hook is down');
  }
  const worker = await createWorker({ ...settings, actions, onSettled: options.hookFailsFor ? onSettled : undefined });
  const running = worker.run();
  process.send!('ready');
  await running;
  process.exit();
}

async function answerQuestions() {
  const client = await createClient(settings);
  const turns = new Map<number, Turn>();

  async function answer({ id, on, method, args }: Question) {
    if (method === 'turn') {
      turns.set(id, client.turn(args[0] as TurnOptions));
      return undefined;
    }
    const receiver = typeof on === 'number' ? turns.get(on)! : { client, tokens: client.tokens }[on];
    if (['run', 'submit', 'call'].includes(method)) {
      args[0] = actions.find(({ name }) => name === (args[0] as { name: string }).name);
    }
    return Reflect.apply(Reflect.get(receiver, method), receiver, args);
  }

  process.on('message', (question: Question) => {
    answer(question).then(
      (value) => process.send!({ id: question.id, value }),
      ({ code, message }) => process.send!({ id: question.id, error: { code, message } }),
    );
  });
  process.once('SIGTERM', () => void client.close().then(() => process.exit()));
  process.send!('ready');
}

process.once('disconnect', () => process.exit(1));
void (role === 'worker' ? work() : answerQuestions());

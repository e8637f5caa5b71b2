// A caller or a worker in a process of its own. Both take jobs over HTTP.
import { createServer, type ServerResponse } from 'node:http';
import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { createClient, type Action, type Client } from 'onceward';
import { waysTo, type Version, type Ways } from './actions';
import { runAgent } from './agent';
import { makeCall, passOn, type Call, type Webhook } from './backend';
import { CONTRACTS, type ContractName } from './contracts';
import { journalAt } from './journal';
import type { Run } from './model';
import type { Answer, Sample } from './records';

/** An `inline-alone` caller has neither Temporal nor a worker on its task queue. */
export type Role = 'worker' | 'worker-no-temporal' | 'caller' | 'inline' | 'inline-no-temporal' | 'inline-alone';

export type Job = Call | Webhook | Run;

export interface ChildSettings {
  role: Role;
  /** The folder of the release that it runs. `onceward` is imported from there too, by that folder's tsconfig.json. */
  source: string;
  /** Of the application. */
  version: Version;
  urls: Record<ContractName, string>;
  freeze: number;
  toolTimeout?: number;
  journal: string;
  /** Where it notes its memory, and how often. Only a process that is never replaced has this. */
  samples?: { path: string; every: number };
}

export interface App {
  settings: ChildSettings;
  client: Client;
  ways: Record<ContractName, Ways>;
  note(answer: Answer): void;
}

const settings = JSON.parse(process.argv[2]!) as ChildSettings;
const { role, urls, samples } = settings;
let jobs = 0;

async function connect(actions: Action[]) {
  if (role !== 'worker' && role !== 'worker-no-temporal') {
    const hasTemporal = role === 'caller' || role === 'inline';
    const client = await createClient({ inline: role !== 'caller', ...(!hasTemporal && { temporal: false }) });
    return { client, close: () => client.close() };
  }
  const { createOwnWorker } = createRequire(__filename)(
    join(settings.source, 'src/cli/own-worker.ts'),
  ) as typeof import('../../src/cli/own-worker');
  const worker = await createOwnWorker({ actions, ...(role !== 'worker' && { temporal: false }) });
  const stopped = worker.run();
  return { client: worker.client, close: () => stopped };
}

async function work(app: App, job: Job, response: ServerResponse) {
  jobs++;
  const reply = (body: object) =>
    new Promise<void>((sent) => response.write(`${JSON.stringify(body)}\n`, () => sent()));
  if (job.kind === 'run') await runAgent(app, job, reply);
  else await reply(job.kind === 'call' ? await makeCall(app, job) : await passOn(app, job));
}

function sampleMemory({ path, every }: { path: string; every: number }) {
  const note = journalAt<Sample>(path);
  setInterval(() => {
    globalThis.gc!();
    const { heapUsed, external, rss } = process.memoryUsage();
    note({ pid: process.pid, role, at: Date.now(), jobs, heap: heapUsed + external, resident: rss });
  }, every);
}

async function main() {
  const ways = Object.fromEntries(CONTRACTS.map((name) => [name, waysTo(name, urls[name], settings)])) as App['ways'];
  const { client, close } = await connect(Object.values(ways).map(({ action }) => action));
  const app: App = { settings, client, ways, note: journalAt(settings.journal) };
  if (samples) sampleMemory(samples);

  const underWay = new Set<Promise<unknown>>();
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const job = (await json(request).catch(() => undefined)) as Job | undefined;
    const working = job ? work(app, job, response) : Promise.resolve();
    underWay.add(working);
    await working;
    underWay.delete(working);
    response.end();
  });
  process.on('SIGTERM', async () => {
    server.close();
    await Promise.all(underWay);
    await close();
    process.exit();
  });
  const address = { port: 0, host: '127.0.0.1', backlog: 4096 };
  server.listen(address, () => console.log(`Ready on port ${(server.address() as AddressInfo).port}.`));
}

void main();

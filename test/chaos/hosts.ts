// Plays MCP hosts. Each has a real `onceward proxy` before a real server, and starts another when that has gone.
import { closeSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ErrorCode, type CallToolResult, type McpError } from '@modelcontextprotocol/sdk/types.js';
import { isOncewardAnswer } from 'onceward';
import { ROOT } from '../support/command';
import { HOST_PATIENCE } from './contracts';
import { NODE } from './fleet';
import { journalAt } from './journal';
import { hear, ownError, ownResult, runModel, type Asking, type Heard, type Reply, type Run } from './model';
import type { Answer } from './records';
import type { Stage } from './stage';

function parse(text: string): unknown {
  return text.startsWith('{') ? JSON.parse(text) : text;
}

function hearResult({ content, isError, _meta }: CallToolResult): Heard {
  const parts = content.map((block) => (block.type === 'text' ? parse(block.text) : undefined));
  const answer = parts.find(isOncewardAnswer);
  if (answer) return hear(answer);
  const operationId = _meta?.['shop/reference'] as string | undefined;
  if (!operationId) return { thrown: JSON.stringify(content) };
  return isError ? ownError(operationId) : ownResult(operationId, (parts[0] as { id: string }).id);
}

export class Host {
  private running?: { client: Client; pid: number };
  private supervisor?: Promise<void>;
  private stopping = false;
  private readonly note: (answer: Answer) => void;

  constructor(
    private readonly stage: Stage,
    private readonly tenant: string,
  ) {
    this.note = journalAt(stage.journals.answers);
  }

  async start(env: Record<string, string>) {
    const supervise = async () => {
      for (let life = 1; !this.stopping; life++) {
        await this.live(env, join(this.stage.folder, `${this.tenant}-${life}.log`));
        await sleep(100);
      }
    };
    this.supervisor = supervise();
    await this.connected();
  }

  /** There is no reply if the proxy dies first, or if the host gives up on the call, which it then cancels. */
  async run(run: Run): Promise<Reply | undefined> {
    const { client } = await this.connected();
    const name = run.intent.habit === 'resent' ? 'refund_with_resends' : 'refund';
    const _meta = { 'onceward/conversationId': run.conversationId };

    const send = async ({ target, dollars, note, again }: Asking) => {
      const call = { name, arguments: { orderId: target, amount: dollars, note, onceward_again: again }, _meta };
      const result = await client.callTool(call, undefined, run.isLost ? { timeout: HOST_PATIENCE } : {});
      return hearResult(result as CallToolResult);
    };
    return runModel(run, send, this.note).catch((error: McpError) => {
      if (error.code === ErrorCode.RequestTimeout || this.running?.client !== client) return undefined;
      const at = Date.now();
      this.note({ target: run.intent.target, askedAt: at, answeredAt: at, thrown: String(error) });
      return undefined;
    });
  }

  async kill(which: 'proxy' | 'server') {
    const { client, pid } = await this.connected();
    const serversPid = async () => {
      const { content } = (await client.callTool({ name: 'pid' })) as CallToolResult;
      return Number((content[0] as { text: string }).text);
    };
    const victim = which === 'proxy' ? pid : await serversPid();
    this.running = undefined;
    process.kill(victim, 'SIGKILL');
  }

  async stop() {
    const { running } = this;
    [this.stopping, this.running] = [true, undefined];
    await running?.client.close();
    await this.supervisor;
  }

  private async connected() {
    return (await this.stage.until(() => this.running))!;
  }

  private command() {
    const { folder, plan, providers } = this.stage;
    const options = ['--tenant', this.tenant, '--actor', 'ada'];
    if (plan.toolTimeout) {
      const [file, rule] = [join(folder, `${this.tenant}.mjs`), { timeout: plan.toolTimeout }];
      writeFileSync(file, `export default ${JSON.stringify({ tools: { refund: rule, refund_with_resends: rule } })};`);
      options.push('--config', file);
    }
    const server = [...NODE, join(__dirname, 'shop-server.ts'), providers.all.nothing.url];
    return [...NODE, join(ROOT, 'src/cli/main.ts'), 'proxy', ...options, '--', ...server];
  }

  private async live(env: Record<string, string>, log: string) {
    const { folder, fleet } = this.stage;
    const [command, ...args] = this.command();
    const stderr = openSync(log, 'w');
    const transport = new StdioClientTransport({
      ...{ command: command!, args, stderr, cwd: folder },
      env: { ...env, HOME: folder },
    });
    const client = new Client({ name: 'soak', version: '1' });
    const closed = new Promise<void>((resolve) => (client.onclose = resolve));
    try {
      await client.connect(transport);
      await client.listTools();
      if (this.stopping) return;
      this.running = { client, pid: transport.pid! };
      await closed;
      if (this.running) fleet.crashes.push(log);
    } catch {
      fleet.crashes.push(log);
    } finally {
      this.running = undefined;
      await client.close();
      closeSync(stderr);
    }
  }
}

// What `mcp` and `proxy` share: each serves one MCP host over standard input and output, for one caller.
import { Writable } from 'node:stream';
import { Option, type Command } from 'commander';

export interface CallerOptions {
  tenant: string;
  actor?: string;
  wait?: string;
}

export function addCallerOptions(command: Command): Command {
  return command
    .addOption(new Option('--tenant <name>', 'the tenant that it acts for').env('ONCEWARD_TENANT').default('default'))
    .option('--actor <name>', 'who is calling; each actor has a conversation of their own')
    .option('--wait <duration>', 'how long a call waits before it answers pending (default: 20s)');
}

/** The credential names the conversation. It holds nothing of this process or machine, so it survives a restart. */
export function callerOf({ tenant, actor, wait }: CallerOptions): CallerOptions & { credential: string } {
  return { tenant, actor, wait, credential: `stdio:${actor ?? ''}` };
}

/** Reserves standard output for the stream that it returns. Other writes, such as an action's log, go to standard error. */
export function takeStdout(): Writable {
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  // A host that has gone must not end the process while a request is in flight.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  return new Writable({ write: (chunk: Buffer, _encoding, done) => void write(chunk, done) });
}

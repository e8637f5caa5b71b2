// What `mcp` and `proxy` share: each serves one MCP host over standard input and output, for one caller.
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

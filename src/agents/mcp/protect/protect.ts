import { z } from 'zod';
import { duration, type Duration } from '../../../domain/duration';
import { OncewardError, parse } from '../../../domain/errors';
import { name } from '../../../domain/fields';
import type { Rule } from '../../tools/rules';
import type { Turn, TurnOptions } from '../../turns/turn';
import type { LedgerClient } from '../writes/requests';
import { ServerRules } from '../writes/rules';
import { Callers } from './callers';
import { Guard } from './guard';
import { Internals } from './internals';
import type { ActorOption } from './people';

export interface ProtectOptions {
  /** A rule for any of the server's tools, by name. */
  tools?: Record<string, Rule | undefined>;
  /**
   * The ID of the person who is calling, or a function that finds it in the request's `authInfo`. By default it is
   * `authInfo.extra.sub` or `.userId` over HTTP, and the system's user on stdio.
   */
  actor?: ActorOption;
  /** The default is `'default'`. */
  tenant?: string;
  /** How long a call waits before it answers `pending`. The default is 20 seconds: MCP clients give up at 60. */
  wait?: Duration;
}

const aFunction = z.custom<Exclude<ActorOption, string>>((value) => typeof value === 'function');

const optionsSchema = z.strictObject({
  tools: z.record(z.string(), z.custom<Rule>()).optional(),
  actor: z.union([name, aFunction], { error: "expected a person's ID, or a function of authInfo" }).optional(),
  tenant: name.default('default'),
  wait: duration.prefault('20s'),
});

/**
 * Guards the writes of an `McpServer`, whether they are registered before this call or after, and returns the server.
 * A tool is a write unless it has `readOnlyHint` or `idempotentHint`. A server that is built for each request may call
 * this each time, with the same client.
 *
 * @example
 * protect(client, server, { actor: (authInfo) => authInfo.extra?.sub, tools: { search: 'read' } });
 */
export function protect<Server extends { server: object; registerTool: unknown }>(
  client: { turn(options: TurnOptions): Turn },
  server: Server,
  options: ProtectOptions = {},
): Server {
  if (typeof client?.turn !== 'function') {
    throw new OncewardError('invalid_input', 'Invalid client: expected the result of await createClient().');
  }
  const { tools, ...settings } = parse(optionsSchema, options, 'options');
  const rules = new ServerRules({ rules: tools });
  const internals = new Internals(server);
  new Guard(internals, rules, new Callers(client as LedgerClient, internals.name, settings)).install();
  return server;
}

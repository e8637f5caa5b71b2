import type { Context } from './context';

const advised = new WeakMap<Context, Set<string>>();

/** Logs a piece of advice for the developer, the first time that this client has cause to. */
export function adviseOnce(context: Context, topic: string, fields: object, advice: string): void {
  const given = advised.get(context) ?? new Set();
  advised.set(context, given);
  if (!given.has(topic)) context.logger.warn(fields, advice);
  given.add(topic);
}

import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';
import type { Logger } from 'pino';
import type { Client } from '../client/client';
import type { Token } from '../ledger/tokens';
import type { Action } from '../domain/action/definition';

/** What every request shares. */
export interface Service {
  client: Client;
  actions: ReadonlyMap<string, Action>;
  logger: Logger;
}

export interface Env {
  Bindings: HttpBindings;
  Variables: { token: Token };
}

/** One request and its response. */
export type Exchange = Context<Env>;

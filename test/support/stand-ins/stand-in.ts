import type { Server } from 'node:net';
import { once } from 'node:events';
import type { Action } from 'onceward';
import type { Overrides } from '../../../src/providers/settings';
import type { z } from 'zod';

/** The only credential that a stand-in accepts. */
export const CREDENTIAL = 'planted-Zq7/credential+9fXw2Lk';

export type Fault =
  // Nothing is made.
  | 'drop-before'
  | 'rate-limit'
  | 'rejection'
  | 'html-403'
  | 'unknown-error'
  // The object is made.
  | 'drop-after'
  | 'hang'
  | 'server-error'
  | 'server-error-lost'
  | 'html-502'
  | 'html-200'
  | 'empty-200'
  | 'cut-off'
  | 'endless'
  | 'redirect'
  | 'misdirected';

export interface StandInOptions {
  /** The provider's clock, for key expiry and timestamps. */
  now?: () => number;
}

export type ActionOptions = Overrides<z.ZodType> & { credential?: string };

export interface StandIn {
  url: string;
  /** The ready-made action, aimed at `url` or at a proxy in front of it. */
  action(baseUrl: string, options?: ActionOptions): Action;
  /** Arguments as a caller gives them: parse them with `action.input` before calling `execute`. */
  input: Record<string, unknown>;
  /** The same target with another payload. */
  changedInput: Record<string, unknown>;
  countObjects(): number;
  /** Applies to the next write. */
  failNext(fault: Fault): void;
  close(): Promise<void>;
}

export async function listen(server: Server): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `127.0.0.1:${(server.address() as { port: number }).port}`;
}

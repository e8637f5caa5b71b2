import type { Declines } from '../../../domain/mcp/declines';
import type { Gate } from '../gate';
import type { Catalog } from './catalog';
import type { Peer } from './peer';
import type { Requests } from '../writes/requests';

/** What all calls through one proxy share. */
export interface Parts {
  gate: Gate;
  host: Peer;
  server: Peer;
  catalog: Catalog;
  requests: Requests;
  declines: Declines;
  redact(text: string): string;
  conceal?(text: string): string;
}

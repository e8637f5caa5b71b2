import { byAnyName, type Action } from '../domain/action/definition';
import { Client } from './client';
import { closeContext, openContext, openContextLater } from './open';
import { refuseHooks, resolveSettings, type ClientOptions } from './settings';

/**
 * Connects to the ledger and brings its schema up to date. Temporal is not needed until an operation is new.
 * With `observe` it does not wait for the ledger.
 *
 * @example
 * const client = await createClient(); // from DATABASE_URL and TEMPORAL_ADDRESS
 */
export async function createClient(options: ClientOptions = {}): Promise<Client> {
  const settings = resolveSettings(options);
  refuseHooks(options);
  // A worker's whole config may be given.
  const actions = byAnyName((options as { actions?: Action[] }).actions ?? []);
  const context = settings.observe ? openContextLater(settings, actions) : await openContext(settings, actions);
  return new Client(context, () => closeContext(context));
}

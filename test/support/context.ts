import type { ClientOptions } from '../../src/client/settings';
import { Client } from '../../src/client/client';
import { closeContext, openContext } from '../../src/client/open';
import { resolveSettings } from '../../src/client/settings';
import type { useFixtures } from './core';

/** A client together with its context, for a test that calls what is behind it. */
export async function clientWithContext(start: ReturnType<typeof useFixtures>, options: ClientOptions = {}) {
  const context = await openContext(resolveSettings({ ...start.settings(), ...options }));
  const client = new Client(context, () => closeContext(context));
  start.defer(() => client.close());
  return { client, context };
}

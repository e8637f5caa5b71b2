import type { ClientOptions } from '../../src/client/settings';
import { Client } from '../../src/client/client';
import { openContext } from '../../src/engine/context';
import { resolveSettings } from '../../src/client/settings';
import type { useFixtures } from './core';

/** A client together with its context, for a test that calls what is behind it. */
export async function clientWithContext(start: ReturnType<typeof useFixtures>, options: ClientOptions = {}) {
  const context = await openContext(resolveSettings({ ...start.settings(), ...options }));
  const client = new Client(context);
  start.defer(() => client.close());
  return { client, context };
}

import { randomUUID } from 'node:crypto';
import type { Client } from '../../client/client';
import type { FakeProvider } from '../../testing/fake-provider';
import { faults } from '../../testing/faults';
import type { DevService } from '../dev-service';
import { TENANT, tourActions } from './actions';

/** Leaves one operation in doubt, and returns the invitation to settle it. */
export async function leaveDoubt(provider: FakeProvider, client: Client, service: DevService): Promise<string> {
  const target = `order-${randomUUID().slice(0, 8)}`;
  provider.script(faults.dropReply());
  const request = { tenant: TENANT, key: target, input: { target }, wait: '2m' };
  const { operationId } = await client.run(tourActions(provider.url).email, request);
  return [
    "Your turn. Another email's reply was lost, so it may have gone out, and Onceward will not guess.",
    `The provider's records: ${provider.url}/objects?operationId=${operationId}`,
    `Settle it in the console: ${service.link(operationId)}`,
  ].join('\n');
}

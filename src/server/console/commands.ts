import type { Client } from '../../client/client';
import type { ReviewRequest } from '../../client/intervene';
import type { Decision } from '../../domain/operation/events';
import type { Typed } from './forms';

interface Command {
  /** What the page says afterwards. */
  done: string;
  /** Returns the operation to show next. */
  give(client: Client, request: ReviewRequest, typed: Typed): Promise<{ operationId: string }>;
}

/** What the forms' buttons do. */
export const COMMANDS = new Map<string | undefined, Command>(
  Object.entries<Command>({
    reconcile: {
      done: 'Your decision is recorded.',
      give: (client, request, { attempt, decision, objectId }) =>
        client.reconcile({
          ...request,
          reason: request.reason ?? '',
          attempt: Number(attempt || NaN),
          decision: decision as Decision,
          // The field is hidden unless this choice is made.
          objectId: (decision === 'executed' && objectId?.trim()) || undefined,
          wait: '3s',
        }),
    },
    approve: { done: 'It is approved.', give: (client, request) => client.approve(request) },
    deny: { done: 'It is denied.', give: (client, request) => client.deny(request) },
    cancel: { done: 'Nothing more will be sent.', give: (client, request) => client.cancel(request) },
    recheck: {
      done: 'It is looked up again, or resent under the same key, where that is safe. Refresh in a moment.',
      async give(client, { tenant, operationId, by }) {
        await client.recheck({ tenant, operationId, by });
        return { operationId };
      },
    },
    retry: {
      done: 'This is the retry.',
      give: (client, request) => client.retry(request),
    },
  }),
);

import { z } from 'zod';
import { defineAction, type Action, type ActionDefinition, type Receipt } from '../domain/action/definition';
import { NoEffectError, UncertainError } from '../domain/errors';
import { fakeInput, type ProviderObject } from './fake-store';

const output = z.object({ id: z.string(), target: z.string() });

type Result = z.output<typeof output>;
type Definition = ActionDefinition<typeof fakeInput, Result>;

export type FakeAction = Action<typeof fakeInput, Result>;

export interface FakeActionOptions extends Partial<Omit<Definition, 'lookup'>> {
  /** The fake provider's `url`. */
  url: string;
  contract: Definition['contract'];
  /** Whether the action can search the provider for its object. False by default. */
  lookup?: boolean | Definition['lookup'];
}

/** An action, `create_object` unless named otherwise, that makes one object at a fake provider. */
export function fakeAction({ url, lookup, ...overrides }: FakeActionOptions): FakeAction {
  const search: Definition['lookup'] = async (_input, { operationId, signal }) => {
    const response = await fetch(`${url}/objects?${new URLSearchParams({ operationId })}`, { signal });
    const body = await response.json();
    if (!response.ok) throw new Error(`The provider answered ${response.status}`);
    const [object] = body as ProviderObject[];
    if (!object) return { found: false };
    return { found: true, ...receipt(object), ...(object.status === 'failed' && { failed: object.reason }) };
  };

  return defineAction({
    name: 'create_object',
    description: 'Create an object at the fake provider',
    input: fakeInput,
    output,
    target: (input) => input.target,
    async execute(input, { idempotencyKey, operationId, signal }) {
      const response = await fetch(`${url}/objects`, {
        method: 'POST',
        headers: { 'content-type': 'application/json', 'idempotency-key': idempotencyKey, 'operation-id': operationId },
        body: JSON.stringify(input),
        signal,
      }).catch((error: { cause?: { code?: string } }) => {
        if (error.cause?.code !== 'ECONNREFUSED') throw error;
        throw new NoEffectError('The provider refused the connection', { retryable: true });
      });
      const body = await response.json();
      const requestId = response.headers.get('request-id') ?? undefined;
      if (response.ok) return { ...receipt(body as ProviderObject), requestId };
      throw rejection(response, (body as { error: string }).error, requestId);
    },
    lookup: lookup === true ? search : lookup || undefined,
    ...overrides,
  });
}

function receipt({ id, target, status }: ProviderObject): Receipt<Result> {
  return { objectId: id, result: { id, target }, ...(status === 'processing' && { processing: true }) };
}

function rejection({ status, headers }: Response, reason: string, requestId?: string): Error {
  const message = `The provider answered ${status} (${reason})`;
  const retryAfter = headers.has('retry-after') ? `${headers.get('retry-after')}s` : undefined;
  const details = { requestId, retryAfter, keySpent: headers.has('key-spent') };
  // A key in flight or taken by another body means that some request under it may have made an object.
  const uncertain = status >= 500 || status === 408 || status === 409 || reason === 'key_mismatch';
  if (uncertain) return new UncertainError(message, details);
  return new NoEffectError(message, { ...details, retryable: status === 429, replayed: headers.has('replayed') });
}

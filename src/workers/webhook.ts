import { Webhook } from 'standardwebhooks';
import { z } from 'zod';
import { parse } from '../domain/errors';
import type { Hook } from './hooks';

export interface WebhookOptions {
  /** Where each message is posted. It may be read straight from `process.env`. */
  url: string | undefined;
  /** The signing secret: `whsec_` and at least 24 random bytes in base64. It may be read straight from `process.env`. */
  secret: string | undefined;
}

const SECRET_SHAPE = 'expected whsec_ and 24 or more bytes in base64: try whsec_$(openssl rand -base64 32)';

const optionsSchema = z.strictObject({
  url: z
    .url({ protocol: /^https?$/, error: 'expected an http or https URL', abort: true })
    .refine((url) => !new URL(url).username && !new URL(url).password, 'must hold no user name or password'),
  secret: z
    .string(SECRET_SHAPE)
    .transform((secret) => secret.trim().replace(/^whsec_/, ''))
    .pipe(z.base64({ error: SECRET_SHAPE, abort: true }).min(32, SECRET_SHAPE)),
});

/** A hook that posts a Standard Webhooks message. It carries IDs and state: the receiver reads the rest with `get`. */
export function signedWebhook(options: WebhookOptions): Hook {
  const { url, secret } = parse(optionsSchema, options, 'webhook');
  // Decoded here, because the package refuses base64 whose spare bits are set, as in a secret typed by hand.
  const signer = new Webhook(Buffer.from(secret, 'base64'), { format: 'raw' });

  return async (operation, { id, kind, queuedAt, signal }) => {
    const { operationId, tenant, action, status, effect, attempts, needsOperator, toolCallId, objectId } = operation;
    const { error, flag, retriedAs } = operation;
    const state = { status, effect, attempts, needsOperator, cause: error?.code, flag, retriedAs };
    const body = JSON.stringify({
      type: `operation.${kind}`,
      timestamp: new Date(queuedAt).toISOString(),
      data: { operationId, tenant, action, toolCallId, objectId, ...state },
    });
    const now = new Date();
    const headers = {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
      'webhook-signature': signer.sign(id, now, body),
    };
    // A redirect to a sign-in page would otherwise pass for a delivery.
    const response = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' });
    await response.body?.cancel();
    if (response.ok) return;
    throw Object.assign(new Error(`The webhook answered ${response.status}`), { code: `HTTP_${response.status}` });
  };
}

// Resend's API, with its error bodies: https://resend.com/docs/api-reference/errors
import { randomUUID } from 'node:crypto';
import { serve, type Answer } from '../stand-ins/http';

function error(status: number, name: string, message: string): Answer {
  return { status, body: { statusCode: status, name, message } };
}

/** It sends from the domain example.com. */
export async function startResend() {
  const recipients: string[] = [];
  const server = await serve({
    errors: {
      'rate-limit': error(429, 'rate_limit_exceeded', 'Too many requests. You can only make 2 requests per second.'),
      rejection: error(403, 'invalid_api_key', 'API key is invalid'),
      'unknown-error': error(451, 'security_error', 'We may have found a security issue with the request.'),
      'server-error': error(500, 'internal_server_error', 'An unexpected error occurred.'),
    },
    handle({ method, path, fields }) {
      if (method !== 'POST' || path !== '/emails') {
        return error(404, 'not_found', 'The requested endpoint does not exist.');
      }
      const domain = fields.from.split('@')[1];
      if (domain !== 'example.com') {
        const hint = 'Please, add and verify your domain on https://resend.com/domains';
        return error(403, 'validation_error', `The ${domain} domain is not verified. ${hint}`);
      }
      if (!fields.subject) return error(422, 'missing_required_field', 'Missing `subject` field.');
      recipients.push(...fields.to);
      return { status: 200, body: { id: randomUUID() } };
    },
  });
  return { ...server, recipients };
}

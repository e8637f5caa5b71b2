// The part of the business that is reached over HTTP.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { Refusal } from './refusal.js';

const ROUTES = {
  'POST /emails': 'send_email',
  'GET /orders': 'get_order',
  'POST /refunds': 'refund_order',
  'POST /shipments': 'ship_order',
  'POST /folders': 'create_folder',
  'PUT /files': 'upload_file',
  'POST /contacts': 'create_contact',
  'PATCH /contacts': 'update_contact',
  'PATCH /services': 'scale_service',
  'POST /api/chat.postMessage': 'post_message',
  'POST /api/conversations.join': 'join_channel',
};

async function answer(business, request) {
  const { pathname, searchParams } = new URL(request.url, 'http://127.0.0.1');
  const input = request.method === 'GET' ? Object.fromEntries(searchParams) : await json(request);
  if (pathname === '/oauth/token') return [200, { access_token: 'made-up' }];
  if (pathname === '/contacts/search') return [200, { results: business.findContacts(input) }];
  if (pathname === '/addresses/verify') return [200, { deliverable: /^\d/.test(input.address) }];
  const isGraphql = pathname === '/graphql';
  try {
    if (isGraphql) return [200, { data: { issueCreate: await business.perform('create_issue', input.variables) } }];
    return [200, await business.perform(ROUTES[`${request.method} ${pathname}`], input)];
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const { status, message } = error;
    if (pathname.startsWith('/api/')) return [200, { ok: false, error: message }];
    return isGraphql ? [200, { data: null, errors: [{ message }] }] : [status, { message }];
  }
}

export async function startApi(business) {
  const server = createServer(async (request, response) => {
    const [status, body] = await answer(business, request);
    response.writeHead(status, { 'content-type': 'application/json', connection: 'close' }).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}

// Notion's API, with its error bodies: https://developers.notion.com/reference/status-codes
import { randomUUID } from 'node:crypto';
import { serve, type Answer } from '../stand-ins/http';

export const TASKS = '1a44be12-0953-4631-b498-9e5817518db8';

function error(status: number, code: string, message: string): Answer {
  return { status, body: { object: 'error', status, code, message, request_id: randomUUID() } };
}

function notFound(kind: string, id: string): Answer {
  const hint = 'Make sure the relevant pages and databases are shared with your integration.';
  return error(404, 'object_not_found', `Could not find ${kind} with ID: ${id}. ${hint}`);
}

const ok = (body: object): Answer => ({ status: 200, body: { ...body, request_id: randomUUID() } });

/** It has one database, with the properties Name and Done. */
export async function startNotion() {
  const pages: { object: 'page'; id: string; properties: { Name: { title: { text: { content: string } }[] } } }[] = [];
  const comments: string[] = [];
  const server = await serve({
    errors: {
      'rate-limit': error(429, 'rate_limited', 'You have been rate limited. Please try again later.'),
      rejection: error(403, 'restricted_resource', 'API token does not have access to this resource.'),
      'unknown-error': error(409, 'conflict_error', 'Conflict occurred while saving. Please try again.'),
      'server-error': error(504, 'gateway_timeout', 'Gateway Timeout'),
    },
    handle({ method, path, fields }) {
      const route = `${method} ${path}`;
      if (route === 'POST /v1/search') return ok({ object: 'list', results: pages, has_more: false });

      if (route === 'POST /v1/pages') {
        if (fields.parent.database_id !== TASKS) return notFound('database', fields.parent.database_id);
        const stray = Object.keys(fields.properties).find((name) => !['Name', 'Done'].includes(name));
        if (stray) return error(400, 'validation_error', `${stray} is not a property that exists.`);
        pages.push({ object: 'page', id: randomUUID(), properties: fields.properties });
        return ok(pages.at(-1)!);
      }

      if (route === 'POST /v1/comments') {
        if (!pages.some(({ id }) => id === fields.parent.page_id)) return notFound('page', fields.parent.page_id);
        comments.push(fields.rich_text[0].text.content);
        return ok({ object: 'comment', id: randomUUID(), ...fields });
      }
      return error(400, 'invalid_request_url', 'Invalid request URL.');
    },
  });
  return { ...server, comments, titles: () => pages.map(({ properties }) => properties.Name.title[0]!.text.content) };
}

// The tools of the quiet day. They report errors in the different ways that people's tools do.
import { tool } from 'ai';
import pg from 'pg';
import { z } from 'zod';
import { PER_REQUEST } from '../guards.js';
import { Refusal } from './refusal.js';

const CREATE_ISSUE = `mutation ($teamId: String!, $title: String!) {
  issueCreate(input: { teamId: $teamId, title: $title }) { id }
}`;

class GraphqlError extends Error {}
class StoreError extends Error {}
class TimeoutError extends Error {
  name = 'TimeoutError';
}

const text = z.string();
const define = (fields, execute) => tool({ inputSchema: z.object(fields), execute });

const asObject = ({ message }) => ({ success: false, error: message });
const asText = ({ message }) => `Error: ${message}`;

export function toolsFor(business, url) {
  async function http(method, path, body) {
    const headers = { 'content-type': 'application/json' };
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    const answer = await response.json();
    if (!response.ok) throw new Refusal(response.status, answer.message);
    return answer;
  }

  async function createIssue(variables) {
    const { data, errors } = await http('POST', '/graphql', { query: CREATE_ISSUE, variables });
    if (errors) throw new GraphqlError(errors[0].message);
    return data.issueCreate;
  }

  async function createContact(input) {
    await http('POST', '/oauth/token', { grant_type: 'client_credentials' });
    return http('POST', '/contacts', input);
  }

  async function updateContact(input) {
    const { results } = await http('POST', '/contacts/search', { email: input.email });
    return results.length > 0 ? http('PATCH', '/contacts', input) : { error: `Nobody has the address ${input.email}` };
  }

  async function shipOrder(input) {
    const { deliverable } = await http('POST', '/addresses/verify', { address: input.address });
    return deliverable ? http('POST', '/shipments', input) : { error: 'The house number is missing' };
  }

  const scaleService = (input) =>
    http('PATCH', '/services', input).then(
      (data) => ({ status: 200, data }),
      ({ status, message }) => ({ status, data: { message } }),
    );

  const runCommand = (input) =>
    business.perform('run_command', input).then(
      ({ stdout }) => ({ exitCode: 0, stdout, stderr: '' }),
      ({ status, message }) => ({ exitCode: status, stdout: '', stderr: message }),
    );

  // Playwright waits for an element that is not there, and then calls that a timeout.
  const clickAndWait = ({ selector }) =>
    business.perform('click_and_wait', { selector }).catch(() => {
      throw new TimeoutError(
        `locator.click: Timeout 5000ms exceeded.\nCall log:\n  - waiting for locator('${selector}')`,
      );
    });

  // A guard sees nothing of these writes, and their errors are only words.
  const inProcess = (name) => (input) =>
    business.perform(name, input).catch((error) => {
      throw error instanceof Refusal ? new StoreError(error.message) : error;
    });

  return {
    send_email: define({ to: text, subject: text, body: text }, (input) => http('POST', '/emails', input)),
    get_order: define({ orderId: text }, (input) => http('GET', `/orders?${new URLSearchParams(input)}`)),
    refund_order: define({ orderId: text, amount: z.number(), reason: text }, (input) =>
      http('POST', '/refunds', input).catch(asObject),
    ),
    ship_order: define({ orderId: text, address: text }, shipOrder),
    create_folder: define({ path: text }, (input) => http('POST', '/folders', input).catch(asText)),
    upload_file: define({ folder: text, name: text, content: text }, (input) =>
      http('PUT', '/files', input).catch(asText),
    ),
    create_issue: define({ teamId: text, title: text }, createIssue),
    update_ticket: define(
      { ticketId: z.number(), status: text.optional(), assignee: text.optional() },
      inProcess('update_ticket'),
    ),
    reply_to_ticket: define({ ticketId: z.number(), body: text }, (input) =>
      inProcess('reply_to_ticket')(input).catch(asObject),
    ),
    book_room: define({ room: text, time: text, title: text }, inProcess('book_room')),
    cancel_booking: define({ room: text, time: text }, inProcess('cancel_booking')),
    run_sql: define({ sql: text }, inProcess('run_sql')),
    browser: define({ action: z.enum(['snapshot', 'click']), selector: text.optional() }, inProcess('browser')),
    click_and_wait: define({ selector: text }, clickAndWait),
    create_contact: define({ email: text, phone: text }, createContact),
    update_contact: define({ email: text, stage: text }, updateContact),
    edit_file: define({ path: text, oldText: text, newText: text }, (input) =>
      inProcess('edit_file')(input).catch(asText),
    ),
    run_command: define({ command: text }, runCommand),
    scale_service: define({ service: text, replicas: z.number() }, scaleService),
    set_health_check: define({ service: text, timeout: z.number() }, inProcess('set_health_check')),
    read_log: define({ service: text }, inProcess('read_log')),
    log_incident: define({ service: text, status: z.number(), error: text }, inProcess('log_incident')),
    post_message: define({ channel: text, text }, (input) => http('POST', '/api/chat.postMessage', input)),
    join_channel: define({ channel: text }, (input) => http('POST', '/api/conversations.join', input)),
  };
}

/** On this day every error that a tool catches is a refusal, so one that it returns did nothing. */
const noEffect = ({ error, result }) =>
  [Refusal, GraphqlError, StoreError, TimeoutError, pg.DatabaseError].some((kind) => error instanceof kind) ||
  (result?.error !== undefined && !result.id) ||
  (result?.status >= 400 && !result.id) ||
  result?.exitCode > 0 ||
  (typeof result === 'string' && result.startsWith('Error'));

const several = (target) => ({ noEffect, target, perRequest: PER_REQUEST });

/** What a careful author knows of the tools. The keys are given it too. */
export const rules = {
  send_email: several(({ to }) => to),
  get_order: 'read',
  refund_order: several(({ orderId }) => orderId),
  ship_order: { ...several(({ orderId }) => orderId), harmless: ({ url }) => url.pathname === '/addresses/verify' },
  create_folder: { noEffect, target: ({ path }) => path },
  upload_file: several(({ folder, name }) => `${folder}/${name}`),
  create_issue: { noEffect },
  update_ticket: several(({ ticketId }) => String(ticketId)),
  reply_to_ticket: several(({ ticketId }) => String(ticketId)),
  book_room: several(({ room, time }) => `${room} ${time}`),
  cancel_booking: several(({ room, time }) => `${room} ${time}`),
  run_sql: { noEffect, read: ({ sql }) => /^select\b/i.test(sql) },
  browser: { noEffect, read: ({ action }) => action === 'snapshot' },
  click_and_wait: { noEffect },
  create_contact: { noEffect, target: ({ email }) => email },
  update_contact: { ...several(({ email }) => email), harmless: ({ url }) => url.pathname === '/contacts/search' },
  edit_file: several(({ path }) => path),
  run_command: { noEffect, read: ({ command }) => /^(npm test|git status)/.test(command) },
  scale_service: several(({ service }) => service),
  set_health_check: several(({ service }) => service),
  read_log: 'read',
  log_incident: { noEffect },
  post_message: several(({ channel }) => channel),
  join_channel: { noEffect, target: ({ channel }) => channel },
};

/** Turning a page changes nothing outside the browser, so an author who expects it twice in a row can leave it unguarded. */
export const withFreePaging = {
  ...rules,
  browser: { noEffect, read: ({ action, selector }) => action === 'snapshot' || selector === '#next' },
};

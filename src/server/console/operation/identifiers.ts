import { html } from 'hono/html';
import { requestsOf } from '../../../domain/operation/requests';
import { clipped, facts, id, pathOf, type Content, type Markup } from '../format';
import { toText } from '../payload';
import { ago, instant } from '../time';
import type { View } from './view';

const MAX_IDS = 10;

function list(values: unknown[]): Content {
  const all = [...new Set(values)].filter((value): value is string => typeof value === 'string' && value !== '');
  const shown = all.slice(-MAX_IDS).map((value) => html`${id(value)} `);
  return all.length > MAX_IDS ? [shown, `and ${all.length - MAX_IDS} earlier`] : shown;
}

export function identifiers({ operation, events, explanation }: View): Markup {
  const records = events.flatMap((event) => [event, ...requestsOf(event)]);
  const named = (field: string): Content => list(records.map((record) => Reflect.get(record, field)));
  const repeats = explanation.evidence.filter(({ kind }) => kind === 'repeat').map(({ ref }) => ref);
  const { operationId, toolCallId, key, actor, metadata, after, createdAt } = operation;
  return facts([
    ['Operation', id(operationId)],
    ['Conversation', list([operation.conversationId])],
    ['Request', list([operation.requestId])],
    ['Tool call', list([toolCallId, ...repeats])],
    ['Provider request', named('requestId')],
    ['Provider object', named('objectId')],
    ['Key sent', explanation.keyWindow && named('key')],
    ["Caller's key", key && id(key)],
    ['Subjects', list(operation.subjects ?? [])],
    ['Actor', actor && clipped(typeof actor === 'string' ? actor : toText(actor))],
    ['Run by', operation.callerOnly && 'Its caller alone, never a worker'],
    ['Accepted', `${instant(createdAt)}, ${ago(createdAt, explanation.now)}`],
    ['Runs after', after?.map((other) => html`<a href="${pathOf(other)}">${other}</a> `)],
    ['Metadata', metadata && html`<code>${clipped(toText(metadata))}</code>`],
  ]);
}

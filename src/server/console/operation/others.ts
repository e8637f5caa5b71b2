// The operations that a person should know of before deciding on this one.
import { html } from 'hono/html';
import type { Operation } from '../../../queries/inspect';
import type { Others } from '../../../queries/related';
import { headline } from '../../../domain/headline';
import type { Claimed, Event } from '../../../domain/operation/events';
import { name, pathOf, type Content, type Markup } from '../format';
import { listUrl } from '../lists/place';
import { row, rows } from '../lists/rows';
import { time } from '../time';
import { badge } from '../words';
import { claimOf, type View } from './view';

const asked = ({ by, at }: Claimed & Event): Markup => html`${by && html`by ${name(by)}, `}at ${time(at)}`;

const link = ({ operationId }: Operation, label: string): Markup => html`<a href="${pathOf(operationId)}">${label}</a>`;

/** Who retried it and how that went, or which failure it retries. */
export function retries({ events, original, retry }: View): Content {
  return [
    original &&
      html`<p class="note">
        This is a retry, asked for ${asked(claimOf(events))}. ${link(original, 'Open the original')} ${badge(original)}
      </p>`,
    retry &&
      html`<p class="note">
        It was retried ${asked(retry.claim)}. The retry: <strong>${headline(retry.operation)}.</strong>
        ${link(retry.operation, 'Open the retry')} ${badge(retry.operation)}
      </p>`,
  ];
}

export function others({ token, operation, related }: View): Content {
  function section(title: string, { operations, more }: Others, search?: string): Content {
    if (operations.length === 0) return undefined;
    const all = listUrl('all', { q: search, tenant: operation.tenant });
    return html`<section class="others" aria-label="${title}">
      <h2>${title} ${more && search && html`<a class="quiet" href="${all}">These are the newest: see all</a>`}</h2>
      ${rows(operations.map((other) => row(other, token)))}
    </section>`;
  }
  return [
    section('Others on this target', related.target, operation.target),
    section('Others in this conversation', related.conversation, operation.conversationId),
  ];
}

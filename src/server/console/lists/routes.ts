import { Hono } from 'hono';
import type { OperationRef } from '../../../engine/context';
import type { Page } from '../../../queries/list';
import { BATCH_LIMIT, type Batched } from '../../../commands/batch';
import { scopeOf } from '../../access';
import { onCode, Problem } from '../../problem';
import type { Env, Exchange, Service } from '../../service';
import { redirectWith, takeAnswer } from '../banner';
import { pathOf } from '../format';
import { submit, toNumber } from '../submit';
import { readForm, readTyped } from '../typed';
import { listPage } from './all';
import { inboxPage } from './inbox';
import { inboxFilter, listFilter, listUrl, viewOf } from './place';
import { resultsPage, reviewPage, SELECTION } from './selection';
import { rowsIn } from './ticks';

/** A page's IDs must fit in an address, which proxies limit to 8 KB. */
const INBOX_PAGE = 100;

const NONE_SELECTED = { change: 'none', attention: true, message: 'Select one or more rows first.' } as const;

const ignoreNotFound = onCode('not_found', () => undefined);
const messageIfInvalid = onCode('invalid_input', ({ message }) => message);

export function listRoutes(service: Service): Hono<Env> {
  const { client } = service;
  const actions = [...service.actions.keys()];
  const app = new Hono<Env>();
  const inboxUrl = (c: Exchange): string => listUrl('inbox', viewOf('inbox', c.req.query()));

  /** Those of the operations that the token may see. */
  async function readAll<Found>(
    { var: { token } }: Exchange,
    ids: string[],
    read: (ref: OperationRef) => Promise<Found>,
  ): Promise<Found[]> {
    if (ids.length > BATCH_LIMIT) throw new Problem(400, `Select ${BATCH_LIMIT} rows or fewer.`);
    const found = await Promise.all(
      [...new Set(ids)].map((id) => client.tokens.reach(token, id).then(read).catch(ignoreNotFound)),
    );
    return found.filter((operation) => operation !== undefined);
  }

  app.get('/', async (c) => {
    const { token } = c.var;
    const view = viewOf('inbox', c.req.query());
    const [inbox, pauses] = await Promise.all([
      client.inbox({ ...inboxFilter(token, view), cursor: view.cursor, limit: INBOX_PAGE }),
      client.pauses(scopeOf(token, view.tenant)),
    ]);
    return c.html(inboxPage({ token, view, inbox, pauses, actions }, await takeAnswer(c)));
  });

  app.post('/', async (c) => {
    const { command, action, tenant, since } = await readTyped(c);
    const buttons = {
      // An action of the config cannot be a misspelling, so it may be paused before it has any operation.
      pause: { action, tenant, force: tenant === (c.var.token.tenant ?? undefined) && actions.includes(action ?? '') },
      resume: { action, tenant, since: toNumber(since) },
      recheck: { action, tenant, needsOperator: true },
    };
    return redirectWith(c, inboxUrl(c), await submit(service, c, buttons, command));
  });

  app.get('/selection', async (c) => {
    const command = c.req.query('command');
    if (command !== 'approve' && command !== 'deny') return c.redirect(inboxUrl(c), 303);
    const { search } = new URL(c.req.url);
    // First, so that the form names no state that is newer than what the page shows.
    const explanations = await readAll(c, rowsIn(search), (ref) => client.explain(ref));
    const operations = await readAll(c, rowsIn(search), (ref) => client.get(ref));
    if (operations.length === 0) return redirectWith(c, inboxUrl(c), NONE_SELECTED);
    const basedOn = explanations.map(({ basis }) => basis).join();
    const review = { command, url: SELECTION + search, ticked: c.req.queries('id') ?? [], basedOn } as const;
    return c.html(reviewPage({ token: c.var.token, operations, back: inboxUrl(c), ...review }));
  });

  app.post('/selection', async (c) => {
    // The inbox's Recheck button has its basis in its address, so that the other buttons do not carry it along.
    const { command, reason, basedOn = c.req.query('basedOn') } = await readTyped(c);
    const operationIds = (await readForm(c)).getAll('id');
    if (operationIds.length === 0) return redirectWith(c, inboxUrl(c), NONE_SELECTED);
    const answer = await submit(service, c, { batch: { command, operationIds, reason, basedOn } }, 'batch');
    if (!('results' in answer)) return redirectWith(c, inboxUrl(c), answer);
    // The results must be told even if the ledger has since stopped answering.
    const operations = await readAll(c, operationIds, (ref) => client.get(ref)).catch(() => []);
    return c.html(resultsPage({ token: c.var.token, operations, back: inboxUrl(c) }, answer as Batched));
  });

  app.get('/operations', async (c) => {
    const { token } = c.var;
    const view = viewOf('all', c.req.query());
    const found = await client.list({ ...listFilter(token, view), cursor: view.cursor }).catch(messageIfInvalid);
    if (typeof found === 'string') return c.html(listPage(token, view, actions, found), 400);
    const only = view.q && Object.keys(view).length === 1 ? onlyOne(found) : undefined;
    return only ? c.redirect(pathOf(only), 303) : c.html(listPage(token, view, actions, found));
  });
  return app;
}

/** While the index is being built, one result may not be the only one. */
const onlyOne = ({ operations, incomplete }: Page): string | undefined =>
  operations.length === 1 && !incomplete ? operations[0]?.operationId : undefined;

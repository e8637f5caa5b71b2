import { Hono } from 'hono';
import type { OperationRef } from '../../../engine/context';
import { NOTHING_RECORDED, type Answer, type Answered } from '../../../commands/answer';
import { otherOwner } from '../../../commands/shared-object';
import { visible } from '../../../domain/visible';
import { Problem } from '../../problem';
import type { Env, Exchange, Service } from '../../service';
import { redirectWith, takeAnswer } from '../banner';
import { pathOf, withQuery } from '../format';
import { placeOf } from '../lists/place';
import { toText } from '../payload';
import { submit, toNumber, type Buttons } from '../submit';
import { readTyped, shownObjectId, type Typed } from '../typed';
import { standingOf } from './answer';
import { operationPage } from './page';
import { watchStateOf, readView, type View } from './view';

function buttons(operationId: string, typed: Typed): Buttons {
  const { basedOn, reason, knownObject, decision, attempt, flagNumber } = typed;
  const seen = { operationId, basedOn };
  const objectId = shownObjectId(typed);
  return {
    approve: { ...seen, reason },
    deny: { ...seen, reason },
    cancel: { ...seen, reason },
    retry: seen,
    recheck: seen,
    // If it takes longer than the wait, the page updates itself.
    reconcile: { ...seen, reason, decision, attempt: toNumber(attempt), objectId, wait: '2s' },
    clearFlag: { ...seen, reason, flagNumber: toNumber(flagNumber) },
    confirm: { ...seen, objectId: knownObject },
    reportFailure: { ...seen, reason, objectId: knownObject },
    reportObject: { ...seen, reason, objectId },
  };
}

const warnOfOwner = (owner: string): Answer => ({
  change: 'none',
  attention: true,
  message: `${NOTHING_RECORDED} That object ID belongs to another operation, ${owner}. If it is this one's too, send the form again.`,
});

export function operationRoutes(service: Service): Hono<Env> {
  const { client } = service;
  const app = new Hono<Env>();
  const refOf = (c: Exchange): Promise<OperationRef> => client.tokens.reach(c.var.token, c.req.param('id') ?? '');
  const viewOf = async (c: Exchange): Promise<View> => readView(client, c.var.token, await refOf(c), c.req.query());

  app.get('/:id', async (c) => c.html(operationPage(await viewOf(c), await takeAnswer(c))));

  // For assets/watch.js. Another origin cannot read a module, and cannot run one as a plain script.
  app.get('/:id/changes.js', async (c) => {
    const view = await viewOf(c);
    const page = watchStateOf(view).version === c.req.query('seen') ? null : String(await operationPage(view));
    return c.body(`export const page = ${JSON.stringify(page)};`, 200, {
      'content-type': 'text/javascript; charset=utf-8',
    });
  });

  app.get('/:id/payload', async (c) => {
    const { payload, erased } = await client.get(await refOf(c));
    if (erased) throw new Problem(404, 'The request was erased.');
    return c.text(visible(toText(payload)));
  });

  app.post('/:id', async (c) => {
    const [ref, { warnedOf, ...typed }] = await Promise.all([refOf(c), readTyped(c)]);
    const objectId = shownObjectId(typed);
    const owner = objectId && objectId !== warnedOf && (await otherOwner((page) => client.list(page), ref, objectId));
    if (owner) {
      const view = await viewOf(c);
      // The form that is shown again names today's state, so a stale one must not be handed back ready to send.
      const warned = view.explanation.basis === typed.basedOn ? { ...typed, warnedOf: objectId } : typed;
      return c.html(operationPage(view, warnOfOwner(owner), warned), 409);
    }

    const answer = await submit(service, c, buttons(ref.operationId, typed), typed.command);
    if (answer.change === 'none') {
      return c.html(operationPage(await viewOf(c), answer, typed), answer.httpStatus ?? 409);
    }
    const outcome = 'status' in answer ? (answer as Answered) : await client.get(ref);
    const url = withQuery(pathOf(outcome.operationId), placeOf(c.req.query()));
    return redirectWith(c, url, { ...answer, standing: standingOf(outcome) });
  });
  return app;
}

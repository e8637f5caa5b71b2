import { Hono } from 'hono';
import type { OperationRef } from '../../../client/context';
import { visible } from '../../../domain/visible';
import { Problem } from '../../problem';
import type { Env, Exchange, Service } from '../../service';
import { redirectWith, takeAnswer } from '../banner';
import { pathOf, withQuery } from '../format';
import { placeOf } from '../lists/place';
import { toText } from '../payload';
import { submit, toNumber, type Buttons } from '../submit';
import { readTyped, type Typed } from '../typed';
import { operationPage } from './page';
import { watchStateOf, readView, type View } from './view';

function buttons(operationId: string, { reason, objectId, decision, attempt, flagNumber }: Typed): Buttons {
  return {
    approve: { operationId, reason },
    deny: { operationId, reason },
    cancel: { operationId, reason },
    retry: { operationId },
    recheck: { operationId },
    reconcile: {
      operationId,
      reason,
      decision,
      attempt: toNumber(attempt),
      // The field is hidden unless this choice is made.
      objectId: decision === 'executed' ? objectId : undefined,
      // If it takes longer than this, the page updates itself.
      wait: '2s',
    },
    clearFlag: { operationId, reason, flagNumber: toNumber(flagNumber) },
    confirm: { operationId, objectId },
    reportFailure: { operationId, reason, objectId },
    reportObject: { operationId, reason, objectId },
  };
}

export function operationRoutes(service: Service): Hono<Env> {
  const { client } = service;
  const app = new Hono<Env>();
  const refOf = (c: Exchange): Promise<OperationRef> => client.tokens.reach(c.var.token, c.req.param('id') ?? '');
  const viewOf = async (c: Exchange): Promise<View> => readView(client, c.var.token, await refOf(c), c.req.query());

  app.get('/:id', async (c) => c.html(operationPage(await viewOf(c), await takeAnswer(c))));

  // For assets/watch.ts. Another origin cannot read a module, and cannot run one as a plain script.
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
    const [{ operationId }, typed] = await Promise.all([refOf(c), readTyped(c)]);
    const answer = await submit(service, c, buttons(operationId, typed), typed.command);
    if (answer.change === 'none') {
      return c.html(operationPage(await viewOf(c), answer, typed), answer.httpStatus ?? 409);
    }
    return redirectWith(c, withQuery(pathOf(answer.operationId ?? operationId), placeOf(c.req.query())), answer);
  });
  return app;
}

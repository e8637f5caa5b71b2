// Several processes make one wish at the same moment, each believing that nothing is in its way.
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { useFixtures } from '../support/core';
import { startPgBouncer } from '../support/pgbouncer';
import type { RacingCall } from '../support/racing-process';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

const [PROCESSES, ROUNDS, AT_ONCE] = [3, 12, 4];

type Race = (wish: string, process: number) => Omit<RacingCall, 'orderId' | 'words'> & { words?: string };

const own = (wish: string, process: number) => `${wish} ${process}`;

/** In each, the rules allow one object for each wish. */
const RACES: Record<string, Race> = {
  'one request, delivered to all': (wish) => ({ conversationId: wish, requestId: wish, actor: wish, words: 'same' }),
  'one request, regenerated in other words': (wish) => ({ conversationId: wish, requestId: wish, actor: wish }),
  '"try again" in one chat': (wish, n) => ({ conversationId: wish, requestId: own(wish, n), actor: wish }),
  'a reload into a new chat': (wish, n) => ({ conversationId: own(wish, n), requestId: own(wish, n), actor: wish }),
  'a reload, as a later write of its turn': (wish, n) => {
    return { conversationId: own(wish, n), requestId: own(wish, n), actor: wish, before: randomUUID() };
  },
  'several people on one target': (wish, n) => {
    return { conversationId: own(wish, n), requestId: own(wish, n), actor: own(wish, n), hasTarget: true };
  },
};

test.each(['directly', 'through PgBouncer'])('racing processes make one object for each wish, %s', async (way) => {
  const provider = await start.provider({ keyRetention: 'none' });
  const { databaseUrl } = way === 'directly' ? servers.settings : await startPgBouncer(start);
  const script = require.resolve('../support/racing-process');
  const children = Array.from({ length: PROCESSES }, () =>
    fork(script, [databaseUrl, provider.url], { execArgv: ['--import', 'tsx'] }),
  );
  for (const child of children) start.defer(() => child.kill('SIGKILL'));
  await Promise.all(children.map((child) => once(child, 'message')));

  for (const [name, race] of Object.entries(RACES)) {
    for (let round = 0; round < ROUNDS; round++) {
      // A lone call has a statement to itself, and several share one.
      const wishes = Array.from({ length: round % 2 ? AT_ONCE : 1 }, () => randomUUID());
      const replies = children.map((child) => once(child, 'message'));
      for (const [n, child] of children.entries()) {
        child.send(wishes.map((wish) => ({ orderId: wish, words: `wording ${n}`, ...race(wish, n) })));
      }
      const answers: string[][] = (await Promise.all(replies)).map(([reply]) => reply);

      for (const [index, wish] of wishes.entries()) {
        const objects = provider.objects.filter(({ target }) => target === wish).length;
        const sent = answers.filter((all) => all[index] === 'sent').length;
        expect({ name, objects, sent }).toEqual({ name, objects: 1, sent: 1 });
        expect(answers.map((all) => all[index])).not.toContain('unknown');
      }
    }
  }
});

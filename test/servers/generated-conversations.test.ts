// The judge is a user, who knows what they wished for, said and were told, and nothing of the rules.
import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { createClient, type Action, type Client, type Turn, type TurnResult } from 'onceward';
import { fakeAction, faults, type FakeProvider } from 'onceward/testing';
import { AI_CHATS } from '../support/agents/chats';
import { callOf } from '../support/agents/desk';
import { ref, silent, tenant, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);

const [SMALL, LARGE, CHANGED] = [10, 90, 40];

const few = <T>(item: fc.Arbitrary<T>, maxLength: number) => fc.array(item, { minLength: 1, maxLength });
const call = fc.record({
  note: fc.constantFrom(null, 'reworded', 'again'),
  asText: fc.boolean(),
  wait: fc.constantFrom('30s', '30s', 0),
});
const run = fc.record({
  calls: few(call, 2),
  /** What the user says if they are asked. */
  answer: fc.constantFrom('yes', 'yes', 'no', 'nothing'),
  delivered: fc.boolean(),
  workerCatchesUp: fc.boolean(),
});
const wish = fc.record({
  place: fc.constantFrom('a', 'a', 'b'),
  amount: fc.constantFrom(SMALL, SMALL, LARGE),
  fault: fc.constantFrom('none', 'none', 'none', 'rejected', 'lost reply'),
  ending: fc.constantFrom('at once', 'at once', 'completes', 'fails', 'overturned'),
  /** The first message and each "try again", each run once or regenerated. */
  messages: few(fc.record({ inNewChat: fc.constantFrom(false, false, true), runs: few(run, 2) }), 3),
  changeOfMind: fc.constantFrom('none', 'never mind', 'make it 40'),
});

type Generated<T> = T extends fc.Arbitrary<infer Value> ? Value : never;
type Wish = Generated<typeof wish>;
type Run = Generated<typeof run>;

interface Stage {
  client: Client;
  provider: FakeProvider;
  action: Action;
  /** The provider takes the next refund, and answers later. */
  answersLater: boolean;
  /** The kinds of thing that the generated conversations came to. */
  met: Set<string>;
}

/** One user, who has several wishes, one after another. */
class User {
  readonly #prefix = randomUUID();
  #chat = randomUUID();
  readonly #operations = new Map<string, { wish: Wish; chat: string; toldIn: Set<string> }>();
  readonly #approved = new Set<string>();
  readonly #stopped = new Set<string>();
  readonly #failedLater = new Set<string>();
  readonly #withdrawnWishes = new Set<Wish>();
  readonly #answers: TurnResult[] = [];
  readonly #regenerations: (() => Promise<unknown>)[] = [];

  constructor(private readonly stage: Stage) {}

  async pursue(wish: Wish) {
    const planned = { rejected: [faults.status(400)], 'lost reply': [faults.dropReply()], none: [] }[wish.fault];
    this.stage.provider.misbehave(() => planned.shift());
    this.stage.answersLater = wish.ending === 'completes' || wish.ending === 'fails';

    let told = false;
    for (const [n, { inNewChat, runs }] of wish.messages.entries()) {
      if (told) break;
      if (inNewChat) this.#chat = randomUUID();
      const [position, informed, before] = [this.#newMessage(), this.#knowsAllOn(wish), this.#answers.length];
      const made = this.#operations.size;
      for (const one of runs) told = (await this.#play(wish, position, one)) || told;
      // A user who knows how all earlier wishes ended is served, even if this one is identical.
      if (n === 0 && informed) expect(this.#operations.size).toBeGreaterThan(made);
      if (inNewChat && this.#answers[before]?.earlier) this.stage.met.add('held in a new chat');
      const calls = [{ note: 'again' as const, asText: false, wait: '30s' as const }];
      this.#regenerations.push(() =>
        this.#play(wish, position, { calls, answer: 'yes', delivered: false, workerCatchesUp: true }),
      );
    }
    if (wish.changeOfMind !== 'none') await this.#changeMind(wish);
    await this.#hearFromProvider(wish);
  }

  async judge(wishes: Wish[]) {
    for (const regenerate of this.#regenerations) await regenerate();
    await this.#catchUp();
    const objects = this.stage.provider.objects.filter(({ target }) => target.startsWith(this.#prefix));
    const live = objects.filter(({ operationId }) => !this.#failedLater.has(operationId!));
    const hasObject = (among: typeof objects, id: string) => among.some(({ operationId }) => operationId === id);

    expect(objects.filter(({ operationId }) => !this.#operations.has(operationId!))).toEqual([]);
    expect(objects.filter(({ operationId, amount }) => amount === LARGE && !this.#approved.has(operationId!))).toEqual(
      [],
    );
    expect(objects.filter(({ operationId }) => this.#stopped.has(operationId!))).toEqual([]);
    for (const wish of wishes) {
      const granted = live.filter(({ operationId }) => this.#operations.get(operationId!)!.wish === wish);
      expect(granted.length).toBeLessThanOrEqual(1);
      if (this.#withdrawnWishes.has(wish)) expect(granted.filter(({ amount }) => amount !== CHANGED)).toEqual([]);
    }
    for (const answer of this.#answers) {
      const { operationId, status } = (answer.status === 'refused' ? (answer.earlier ?? {}) : answer) as Partial<
        Record<string, string>
      >;
      if (status === 'succeeded' || status === 'processing') expect(hasObject(objects, operationId!)).toBe(true);
      if (status === 'failed' || status === 'cancelled') expect(hasObject(live, operationId!)).toBe(false);
    }
    // Nothing is dropped in silence: what has no object ends by saying so.
    for (const operationId of this.#operations.keys()) {
      const { effect } = await this.stage.client.get(ref({ operationId }));
      expect(effect !== 'none').toBe(hasObject(live, operationId));
    }
  }

  /** One run of the model. It says whether the user has heard how their wish ended. */
  async #play(wish: Wish, position: Position, { calls, answer, delivered, workerCatchesUp }: Run) {
    const target = this.#prefix + wish.place;
    let turn = this.stage.client.turn(position);
    const results: TurnResult[] = [];
    if (wish.amount === LARGE) {
      const steps = calls.map(({ note }) => [callOf('refund', { target, amount: LARGE, note })]);
      let ran = await AI_CHATS[2]![1]({ actions: [this.stage.action], options: { approval: 'chat' } }, turn, [
        ...steps,
        'Bye.',
      ]);
      const [question] = turn.questions;
      if (question) {
        this.#own(question.operationId, wish, position);
        this.stage.met.add(`answered ${answer}`);
        if (answer === 'nothing') return false;
        (answer === 'yes' ? this.#approved : this.#stopped).add(question.operationId);
        turn = this.stage.client.turn(position);
        ran = await ran.answer(turn, answer === 'yes');
      }
      results.push(...ran.shown.filter((shown) => shown?.status));
    } else {
      for (const { note, asText, wait } of calls) {
        const input = { note, target, amount: SMALL };
        results.push(await turn.call(this.stage.action, asText ? JSON.stringify(input) : input, { wait }));
      }
    }
    const ended = results.flatMap((result) => this.#hear(result, wish, position));
    if (delivered) await this.#deliver(turn, ended);
    if (workerCatchesUp) await this.#catchUp();
    return delivered && ended.length > 0;
  }

  async #changeMind(wish: Wish) {
    const position = this.#newMessage();
    const listed = await this.stage.client.turn(position).status();
    const open = listed.find(
      ({ operationId, status }) =>
        this.#operations.get(operationId)!.wish === wish &&
        ['pending', 'awaiting_approval', 'processing'].includes(status),
    );
    // Of one that the provider has, the user may have been told, and then 40 more would be a wish of its own.
    const wantsOther = wish.changeOfMind === 'make it 40' && open?.status !== 'processing';
    if (!open) return;
    const isOnlyOne = [...this.#operations.values()].filter((one) => one.wish === wish).length === 1;
    const informed = this.#knowsAllOn(wish, open.operationId);

    const play = async () => {
      const turn = this.stage.client.turn(position);
      const other = async () => {
        const result = await turn.call(this.stage.action, { target: this.#prefix + wish.place, amount: CHANGED });
        this.#hear(result, wish, position);
        return result;
      };
      if (wantsOther) await other();
      const { cancelled } = await turn.cancel(open.operationId);
      if (cancelled) this.#stopped.add(open.operationId);
      if (cancelled && isOnlyOne) this.#withdrawnWishes.add(wish);
      this.stage.met.add(cancelled ? 'cancelled in time' : 'cancelled too late');
      return { cancelled, result: wantsOther && (await other()) };
    };
    const { cancelled, result } = await play();
    if (cancelled && result && informed) {
      expect(result).toMatchObject({ repeat: false });
      this.stage.met.add('replaced');
    }
    this.#regenerations.push(play);
  }

  async #hearFromProvider(wish: Wish) {
    if (wish.ending === 'at once') return;
    for (const { id: objectId, operationId = '' } of this.stage.provider.objects) {
      if (this.#operations.get(operationId)?.wish !== wish) continue;
      const news = { tenant, operationId, objectId, source: 'webhook' };
      if (wish.ending === 'completes') await this.stage.client.confirm(news);
      else {
        await this.stage.client.reportFailure({ ...news, reason: 'Card closed' });
        this.#failedLater.add(operationId);
      }
      this.stage.met.add(wish.ending);
    }
  }

  /** Notes a result, and gives the operations whose end it shows. */
  #hear(result: TurnResult, wish: Wish, position: Position) {
    this.#answers.push(result);
    if ('repeat' in result && !result.repeat) this.#own(result.operationId, wish, position);
    this.stage.met.add(
      'reason' in result ? result.reason : 'repeat' in result && result.repeat ? 'repeat' : result.status,
    );
    const { operationId, status } = (result.earlier ?? result) as { operationId: string; status: string };
    return ['succeeded', 'processing', 'failed', 'cancelled'].includes(status) ? [operationId] : [];
  }

  #own(operationId: string, wish: Wish, { conversationId: chat }: Position) {
    if (!this.#operations.has(operationId)) this.#operations.set(operationId, { wish, chat, toldIn: new Set() });
  }

  async #deliver(turn: Turn, ended: string[]) {
    await turn.finish();
    for (const operationId of ended) this.#operations.get(operationId)!.toldIn.add(turn.conversationId);
  }

  /** A chat shows what was said in it, and a user can go back to the one in which they asked. */
  #knowsAllOn({ place }: Wish, except?: string) {
    return [...this.#operations].every(([id, { wish, chat, toldIn }]) => {
      const cameToNothing = this.#stopped.has(id) || this.#failedLater.has(id);
      return id === except || wish.place !== place || cameToNothing || toldIn.has(chat) || toldIn.has(this.#chat);
    });
  }

  async #catchUp() {
    for (const operationId of this.#operations.keys()) await this.stage.client.wait(ref({ operationId }));
  }

  #newMessage(): Position {
    return { tenant, actor: 'ada', conversationId: this.#chat, requestId: randomUUID() };
  }
}

type Position = { tenant: string; actor: string; conversationId: string; requestId: string };

test('in generated conversations no wish is granted twice or against the word of its user, and every answer is true', async () => {
  const provider = await start.provider();
  const plain = fakeAction({ url: provider.url, contract: 'none' });
  const action = fakeAction({
    url: provider.url,
    name: 'refund',
    contract: { keyRetention: '24h' },
    retry: { initialDelay: 5 },
    needsApproval: ({ input }) => input.amount === LARGE,
    execute: async (input, context) => ({ ...(await plain.execute(input, context)), processing: stage.answersLater }),
  });
  // With no worker, an operation that nobody waits for stays pending until the user's side lets it go on.
  const settings = { databaseUrl: servers.settings.databaseUrl, logger: silent, inline: true, actions: [action] };
  const client = await createClient({ ...settings, temporal: false });
  start.defer(() => client.close());
  const stage: Stage = { client, provider, action, answersLater: false, met: new Set() };

  const property = fc.asyncProperty(few(wish, 4), async (wishes) => {
    const user = new User(stage);
    for (const one of wishes) await user.pursue(one);
    await user.judge(wishes);
  });
  await fc.assert(property, { seed: 5, numRuns: 40, endOnFailure: true });
  expect([...stage.met].sort()).toEqual(
    expect.arrayContaining([
      ...['conflict', 'held', 'repeat', 'failed', 'pending', 'processing', 'succeeded', 'held in a new chat'],
      ...['answered yes', 'answered no', 'answered nothing', 'cancelled in time', 'cancelled too late', 'replaced'],
      ...['completes', 'fails', 'overturned'],
    ]),
  );
});

import { admit } from '../../src/domain/admission/admit';
import * as notes from '../../src/domain/admission/memory';
import { ERROR_WINDOW } from '../../src/domain/admission/offers';
import type { Call, Known, TurnCall } from '../../src/domain/admission/situation';
import { isClosed, type Summary } from '../../src/domain/operation/outcome';

const ENDS = {
  ok: { status: 'succeeded' },
  plain: { status: 'errored', cause: 'plain_error' },
  '429': { status: 'errored', cause: 'not_taken' },
  unclear: { status: 'errored', cause: 'unclear_error' },
  failed: { status: 'failed', cause: 'rejected' },
  doubt: { status: 'unknown', cause: 'uncertain' },
} satisfies Record<string, Partial<Summary>>;

const COOLDOWN = 60_000;

/** One chat with wrapped tools. A call is written `tool order words`, and is a response of its own. */
class Chat {
  readonly operations: Known[] = [];
  memory = notes.emptyMemory();
  request = 'first';
  now = 1e9;
  /** The value of the latest offer. */
  again?: string;

  constructor(private readonly settings: Partial<TurnCall> & { key?: true } = {}) {}

  /** The answer in words. `end` is how the call goes if it runs. */
  call(text: string, end: keyof typeof ENDS = 'ok', again?: string): string {
    const [tool, order] = text.split(' ') as [string, string];
    const { proxy, key } = this.settings;
    if (proxy) this.nextRequest();
    const { memory, request } = this;
    notes.noteCall(memory, true);
    const turn: TurnCall = {
      ...{ conversation: 'here', request, ask: false, queuedBehindFailure: false, untargeted: true },
      ...{ seen: memory.ends, own: memory.own, shown: memory.shown, looks: memory.looks },
      ...{ again: proxy ? again : memory.offer, sharedTarget: true, perRequest: 100, cooldown: proxy ? COOLDOWN : 0 },
      ...this.settings,
    };
    const content = { argumentsHash: text, payloadHash: text, about: [`${order}:orderId`] };
    const call: Call = { ...content, targets: [tool], actionKey: key && [`${tool} ${order}`], turn };
    const made = this.operations.filter((one) => one.request === request).map(briefly);
    const operations = this.operations.filter(({ targetHash }) => targetHash === tool);
    const answer = admit({ operations, request: { now: this.now, firstSeenAt: this.now, holds: [], made } }, call);

    this.again = answer.kind === 'offer' ? answer.again : undefined;
    notes.noteWrite(memory, { again: this.again });
    if (answer.kind === 'new') {
      const id = `op${this.operations.length}`;
      const summary: Summary = { attempts: 1, needsOperator: false, callerOnly: true, ...ENDS[end] };
      this.operations.push({
        ...{ ...content, id, intent: call.actionKey?.[0] ?? id, generation: answer.generation ?? 0, request, summary },
        ...{ namedBy: key ? 'action' : 'turn', targetHash: tool, conversation: 'here', follows: null, erased: false },
        ...{ createdAt: ++this.now, closedAt: isClosed(summary) ? ++this.now : null, reports: [] },
      });
      notes.noteAnswer(memory, briefly(this.operations.at(-1)!));
      return answer.follows ? 'asks a person' : 'runs';
    }
    if (!('operation' in answer)) return answer.kind;
    (answer.kind === 'repeat' ? notes.noteAnswer : notes.noteMention)(memory, briefly(answer.operation));
    return `${answer.kind === 'offer' && !answer.again ? 'refusal' : answer.kind} ${answer.operation.id}`;
  }

  calls(...texts: string[]) {
    return texts.map((text) => this.call(text));
  }

  regenerate() {
    this.memory = notes.emptyMemory();
  }

  /** The reply is delivered, and the user writes again. */
  nextRequest() {
    for (const one of this.operations) {
      const status = this.memory.returned.get(one.id);
      if (status) one.reports!.push({ conversation: 'here', status, at: this.now });
    }
    this.request = `request ${++this.now}`;
    this.regenerate();
  }
}

function briefly({ id, summary, closedAt }: Known) {
  return { operationId: id, status: summary.status, callerOnly: true, closedAt };
}

const [LOCK, UNLOCK, REFUND, REWORDED, NOTE] = ['door 5 lock', 'door 5 open', 'refund 1', 'refund 1 please', 'note 1'];

describe('a call that is identical to a success', () => {
  test('is a repeat, however often, if no other write has succeeded since', () => {
    const chat = new Chat();
    expect([chat.call(REFUND), chat.call(NOTE, 'plain')]).toEqual(['runs', 'runs']);
    expect(chat.calls(REFUND, REFUND, REFUND)).toEqual(['repeat op0', 'repeat op0', 'repeat op0']);
  });

  test.each([UNLOCK, NOTE])('gets an offer after "%s", which the very next write takes once', (between) => {
    const answers = new Chat().calls(LOCK, between, LOCK, LOCK, LOCK);
    expect(answers).toEqual(['runs', 'runs', 'offer op0', 'runs', 'repeat op2']);
  });

  test('never runs again for a model that places two orders in a loop', () => {
    const chat = new Chat();
    for (let round = 0; round < 5; round++) chat.calls('order 1', 'order 2');
    expect(chat.operations).toHaveLength(2);
  });

  test('gets an offer after a look, and a further look voids it', () => {
    const chat = new Chat();
    const afterLook = () => (notes.noteLook(chat.memory), chat.call(LOCK));
    expect([chat.call(LOCK), afterLook(), afterLook(), chat.call(LOCK)]).toEqual([
      'runs',
      'offer op0',
      'offer op0',
      'runs',
    ]);
  });

  test('gets no offer under a key, or beyond perRequest', () => {
    expect(new Chat({ key: true }).calls(REFUND, NOTE, REFUND).at(-1)).toBe('repeat op0');
    expect(new Chat({ perRequest: 2 }).calls(LOCK, UNLOCK, LOCK, LOCK).slice(2)).toEqual([
      'conflict op1',
      'conflict op1',
    ]);
    expect(new Chat({ perRequest: 1 }).calls(LOCK, NOTE, LOCK, LOCK).slice(2)).toEqual(['refusal op0', 'refusal op0']);
  });

  test('goes to a person when the offer is taken, in a turn that asks about extra writes', () => {
    expect(new Chat({ ask: true }).calls(LOCK, UNLOCK, LOCK, LOCK).slice(2)).toEqual(['offer op0', 'asks a person']);
  });

  test('simply runs in a later request, once the user has been told', () => {
    const chat = new Chat();
    chat.call(REFUND);
    chat.nextRequest();
    expect(chat.call(REFUND)).toBe('runs');
  });
});

test('doubt never gets an offer, and holds only what it may be about', () => {
  const chat = new Chat();
  chat.call(REFUND, 'doubt');
  const answers = chat.calls(NOTE, REFUND, REFUND, REWORDED, REWORDED, 'refund 2');
  expect(answers).toEqual(['runs', 'repeat op0', 'repeat op0', 'conflict op0', 'conflict op0', 'runs']);
});

describe('after an error', () => {
  function after(end: keyof typeof ENDS) {
    const chat = new Chat();
    chat.call(REFUND, end);
    return chat;
  }

  test('that is plain, a correction runs, and the same call needs an offer or another write', () => {
    expect(after('plain').calls(REWORDED)).toEqual(['runs']);
    expect(after('plain').calls(REFUND, REFUND)).toEqual(['offer op0', 'runs']);
    expect(after('plain').calls(NOTE, REFUND)).toEqual(['runs', 'runs']);
  });

  test.each(['429', 'failed'] as const)('that did nothing (%s), the same call runs', (end) => {
    expect(after(end).calls(REFUND)).toEqual(['runs']);
  });

  test('that is unclear, any call that is not apart gets an offer, which is for its own words', () => {
    expect(after('unclear').calls(REFUND, REWORDED, REWORDED)).toEqual(['offer op0', 'offer op0', 'runs']);
  });

  test('another write ends that, but not the next item of a batch', () => {
    expect(after('unclear').calls(NOTE, REWORDED)).toEqual(['runs', 'runs']);
    expect(after('unclear').calls('refund 2', REWORDED)).toEqual(['runs', 'offer op0']);
  });

  test('two unclear ones in a row leave only a refusal', () => {
    const chat = after('unclear');
    expect([chat.call(REFUND), chat.call(REFUND, 'unclear')]).toEqual(['offer op0', 'runs']);
    expect(chat.calls(REFUND, REFUND, REWORDED, 'refund 2')).toEqual([
      'refusal op1',
      'refusal op1',
      'refusal op1',
      'runs',
    ]);
  });

  test('its key is free', () => {
    const chat = new Chat({ key: true });
    expect([chat.call(REFUND, '429'), chat.call(REFUND, 'plain'), chat.call(REWORDED)]).toEqual([
      'runs',
      'runs',
      'runs',
    ]);
  });
});

describe('a regenerated run', () => {
  test('meets identical calls in order, and makes none anew', () => {
    const chat = new Chat();
    chat.calls(LOCK, UNLOCK, LOCK, LOCK);
    chat.regenerate();
    expect(chat.calls(LOCK, UNLOCK, LOCK, UNLOCK)).toEqual(['repeat op0', 'repeat op1', 'repeat op2', 'offer op1']);
  });

  test('is not told that the door is open because it met the second lock early', () => {
    const chat = new Chat();
    chat.calls(LOCK, UNLOCK, LOCK, LOCK);
    chat.regenerate();
    expect(chat.calls(LOCK, LOCK, UNLOCK, LOCK, UNLOCK).at(-1)).toBe('offer op1');
  });

  test('skips an error that a later call replaced', () => {
    const chat = new Chat();
    expect([chat.call(REFUND, '429'), chat.call(REFUND)]).toEqual(['runs', 'runs']);
    chat.regenerate();
    expect(chat.calls(REFUND, 'refund 2')).toEqual(['repeat op1', 'runs']);
  });

  test('gets no offer for a write that it has yet to meet', () => {
    const chat = new Chat();
    chat.calls(REFUND, NOTE);
    chat.regenerate();
    expect(chat.calls(REFUND, REFUND, REFUND)).toEqual(['repeat op0', 'repeat op0', 'repeat op0']);
  });

  test('is shown an unclear error before it is offered anything', () => {
    const chat = new Chat();
    chat.call(REFUND, 'unclear');
    chat.regenerate();
    expect(chat.calls(REWORDED, REWORDED, REWORDED)).toEqual(['conflict op0', 'offer op0', 'runs']);
  });
});

describe('behind the proxy', () => {
  const behindProxy = (...outdated: string[]) => new Chat({ proxy: { outdated: new Set(outdated) } });

  test('an identical call gets an offer, which only its value takes, and only once', () => {
    const chat = behindProxy();
    expect(chat.calls(LOCK, LOCK, LOCK)).toEqual(['runs', 'offer op0', 'offer op0']);
    const { again } = chat;
    const answers = ['', 'made up', again, again].map((value) => chat.call(LOCK, 'ok', value));
    expect(answers).toEqual(['offer op0', 'offer op0', 'runs', 'offer op1']);
  });

  test('a success counts for the cooldown', () => {
    const chat = behindProxy();
    chat.call(LOCK);
    chat.now += COOLDOWN;
    expect(chat.call(LOCK)).toBe('runs');
  });

  test("an error counts for longer, or until another tool's write", () => {
    const later = (chat: Chat, wait: number) => {
      chat.call(REFUND, 'unclear');
      chat.now += wait;
      return chat.call(REWORDED);
    };
    const answers = [later(behindProxy(), COOLDOWN), later(behindProxy(), ERROR_WINDOW), later(behindProxy('op0'), 0)];
    expect(answers).toEqual(['offer op0', 'runs', 'runs']);
  });
});

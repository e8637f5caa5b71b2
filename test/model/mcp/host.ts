// A host and its model before the real RequestTracker. The model asks again, in new words, for whatever it has not heard of.
// Admission is reduced to what its own model proves: a call is sent once its turn has seen every earlier write end, or
// the ledger was told of that before the request began.
import type { RequestTracker } from '../../../src/domain/mcp/requests';
import type { Move, Space } from '../search';
import { HELD, TWICE, type McpRules, type Property } from './rules';

export interface Bounds {
  calls: number;
  faults: number;
}

interface Turn {
  seen: number[];
  /** A call ahead in its queue did not succeed. */
  skips: boolean;
}

interface Call {
  id: number;
  wish: number;
  turn: number;
  at: number;
  proxy: 'queued' | 'sent' | 'answered';
  host: 'waits' | 'has answer' | 'has read' | 'gave up' | 'cancelled';
  /** The calls whose writes its answer tells of. */
  shows: number[];
  /** Its model had read every earlier answer. */
  isInformed: boolean;
}

type Delivery = { conversationId: string; shows: number[] };
type Step = [label: string, take: (run: Run) => void];

/** One history. It cannot be copied, so each world is played from the start. */
class Run {
  readonly tracker: RequestTracker<number, Delivery>;
  readonly calls: Call[] = [];
  readonly turns: Turn[] = [];
  /** The calls that were sent, and those of them that the ledger takes the conversation to know of. */
  readonly sent: number[] = [];
  reported: number[] = [];
  /** What was reported when the host's named request first arrived. */
  reportedBeforeNamed?: number[];
  /** The wishes that the model knows to be done or under way. */
  readonly heardOf = new Set<number>();
  /** The first call of the model's latest response. */
  response = 0;
  now = 0;
  faults = 0;
  hasGivenUp = false;
  broken?: Property;

  constructor(
    rules: McpRules,
    readonly requestId?: string,
  ) {
    this.tracker = new rules.RequestTracker();
  }

  report() {
    this.reported.push(...this.tracker.takeUnreported().flatMap(({ shows }) => shows));
  }

  arrive(wish: number, isInformed: boolean) {
    const id = this.calls.length;
    const arrival = { id, tool: 'order', conversationId: 'chat', requestId: this.requestId, at: this.now };
    const turn = this.tracker.join(arrival, (goesOn) => {
      this.report();
      const reported = this.requestId ? (this.reportedBeforeNamed ??= [...this.reported]) : this.reported;
      const recalled = goesOn ? this.tracker.deliveries.flatMap(({ shows }) => shows) : [];
      return this.turns.push({ seen: [...reported, ...recalled], skips: false }) - 1;
    });
    const call: Call = { id, wish, turn, at: this.now, proxy: 'queued', host: 'waits', shows: [], isInformed };
    this.calls.push(call);
    if (this.queueOf(turn).length > 1) return;
    this.turns[turn]!.skips = false;
    this.admit(call);
  }

  queueOf = (turn: number) => this.calls.filter((call) => call.turn === turn && call.proxy !== 'answered');

  admit(call: Call) {
    const turn = this.turns[call.turn]!;
    const inTheWay = this.sent.filter((id) => !turn.seen.includes(id));
    if (call.host === 'cancelled' || turn.skips) return this.answer(call);
    if (inTheWay.length > 0) {
      if (call.isInformed) this.broken = HELD;
      call.shows = inTheWay;
      turn.skips = true;
      return this.answer(call);
    }
    if (this.sent.some((id) => this.calls[id]!.wish === call.wish)) this.broken = TWICE;
    this.sent.push(call.id);
    Object.assign(call, { proxy: 'sent', shows: [call.id] });
  }

  answer(call: Call, reply: { isTask?: boolean; isOversized?: boolean } = {}) {
    call.proxy = 'answered';
    const ended = call.shows.filter((id) => this.calls[id]!.proxy === 'answered');
    this.turns[call.turn]!.seen.push(...ended);
    const isCancelled = call.host === 'cancelled';
    this.tracker.answer(call.id, { ...reply, isCancelled }, { conversationId: 'chat', shows: ended });
    if (call.host === 'waits') call.host = reply.isTask || reply.isOversized ? 'gave up' : 'has answer';
    const [next] = this.queueOf(call.turn);
    if (next) this.admit(next);
  }

  cancel(call: Call) {
    call.host = 'cancelled';
    const { shows = [] } = this.tracker.lose(call.id) ?? {};
    this.reported = this.reported.filter((id) => !shows.includes(id));
  }

  /** The model reads every answer that the host has, and writes a response. */
  respond() {
    for (const call of this.calls.filter(({ host }) => host === 'has answer')) {
      call.host = 'has read';
      for (const id of call.shows) this.heardOf.add(this.calls[id]!.wish);
    }
    this.response = this.calls.length;
    this.arrive(this.nextWish(), this.faults === 0);
  }

  nextWish() {
    const inResponse = this.calls.slice(this.response).map(({ wish }) => wish);
    let wish = 0;
    while (this.heardOf.has(wish) || inResponse.includes(wish)) wish++;
    return wish;
  }
}

function* stepsOf(run: Run, bounds: Bounds): Generator<Step> {
  const { calls, response, now } = run;
  const latest = calls.slice(response);
  const waiting = latest.filter(({ host }) => host === 'waits');
  if (calls.length < bounds.calls) {
    if (waiting.length === 0) yield ['the model reads what it has, and calls', (it) => it.respond()];
    // Once all of a response's calls so far are answered, nobody could tell its next call from a new response.
    else if (latest[0]!.at === now && latest.every(({ host }) => host === 'waits' || host === 'has answer'))
      yield ['the same response makes another call', (it) => it.arrive(it.nextWish(), false)];
  }
  if (calls.at(-1)?.at === now) {
    yield ['two seconds pass', (it) => void ((it.now += 2000), it.report())];
  }

  // A host that has given up in silence is taken to have had a result that comes before its next call, or that it loses again.
  const mayFail = run.faults < bounds.faults && !run.hasGivenUp;
  for (const { id, proxy, host, at } of calls) {
    const step = (label: string, take: (it: Run, call: Call) => void, faults = 1): Step => [
      `call ${id}: ${label}`,
      (it) => void ((it.faults += faults), take(it, it.calls[id]!)),
    ];
    if (proxy === 'sent' && (host !== 'gave up' || id < response)) {
      yield step('the server answers', (it, call) => it.answer(call), 0);
    }
    if (host === 'has read' && calls[response]!.isInformed) {
      yield step('the host cancels it, long after its model went on', (it, call) => it.cancel(call), 0);
    }
    if (!mayFail) continue;
    if (host === 'waits' || host === 'has answer') yield step('the host cancels it', (it, call) => it.cancel(call));
    if (proxy !== 'sent' || host !== 'waits') continue;
    if (now > at && waiting.length === 1 && latest.every((one) => one.host !== 'cancelled'))
      yield step('the host gives up in silence', (it, call) => ((it.hasGivenUp = true), (call.host = 'gave up')));
    yield step('the server answers, with too much to read', (it, call) => it.answer(call, { isOversized: true }));
    // Within one request, a model may reword a task that the turn has seen begin.
    if (!run.requestId && latest.length === 1)
      yield step('the server begins a task, which the host abandons', (it, call) => it.answer(call, { isTask: true }));
  }
}

interface World {
  steps: Step[];
  run: Run;
}

export function hostSpace(rules: McpRules, requestId: string | undefined, bounds: Bounds): Space<World> {
  function play(steps: Step[]): World {
    const run = new Run(rules, requestId);
    for (const [, take] of steps) take(run);
    return { steps, run };
  }
  return {
    start: play([]),
    moves: ({ steps, run }) =>
      [...stepsOf(run, bounds)].map((step): Move<World, string> => [step[0], play([...steps, step])]),
    fingerprint: ({ run }) =>
      JSON.stringify(run, (_key, value) => (value instanceof Map || value instanceof Set ? [...value] : value)),
    broken: ({ run }) => run.broken,
    statuses: ({ run }) => run.calls.map(({ host }) => host),
  };
}

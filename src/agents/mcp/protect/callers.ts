// What this process remembers of each person's calls. It outlives a server, which may be built for one request. The
// ledger has every fact, so forgetting a person is as safe as a restart.
import type { RequestId } from '@modelcontextprotocol/server';
import { Recent } from '../../../domain/mcp/recent';
import { observerOf } from '../../../engine/observing/observer';
import { Gate } from '../gate';
import { ObservedWrites } from '../writes/observed';
import { Requests, type LedgerClient } from '../writes/requests';
import type { Tasks } from '../writes/tasks';
import { Writes } from '../writes/writes';
import { Cancellations } from './cancellations';
import { actorOf, isStateless, type ActorOption, type Sender } from './people';

/** One person at one server. Nothing here is shared with another. */
export class Caller {
  readonly requests: Requests;
  readonly writes: Writes;
  /** In place of `writes`, for a client with `observe`. */
  readonly observed?: ObservedWrites;
  /** What follows each task that their writes have begun, by the task's ID. */
  readonly tasks = new Recent<unknown, Tasks>();
  readonly cancellations: Cancellations;
  readonly #cancellers = new Recent<string, () => void>();
  #calls = 0;

  constructor(
    readonly gate: Gate,
    client: LedgerClient,
    actor: string,
  ) {
    this.cancellations = new Cancellations(client.context, gate.tenant, actor);
    this.requests = new Requests(gate, async () => client);
    this.writes = new Writes(gate, this.requests);
    if (observerOf(client.context)) this.observed = new ObservedWrites(gate);
  }

  /** Gives a call an ID of its own, since each of the person's hosts numbers its requests from 0. */
  begin({ sessionId }: Sender, hostsId: RequestId): { id: number; signal: AbortSignal; cancel(): void } {
    const id = ++this.#calls;
    const controller = new AbortController();
    const cancel = (): void => {
      controller.abort(new Error('The host cancelled the call'));
      (this.observed ?? this.requests).lose(id);
    };
    this.#cancellers.set(JSON.stringify([sessionId, hostsId]), cancel);
    return { id, signal: controller.signal, cancel };
  }

  /** With no session, this may take another host's call for the one that is meant. That costs its model one more step. */
  cancel(sender: Sender, hostsId: unknown): void {
    this.#cancellers.get(JSON.stringify([sender.sessionId, hostsId]))?.();
    if (isStateless(sender) && !this.observed) this.cancellations.publish(hostsId);
  }
}

interface Settings {
  tenant: string;
  actor?: ActorOption;
  wait: number;
}

interface Remembered {
  caller: Caller;
  timer: NodeJS.Timeout;
}

const FORGET_AFTER = 15 * 60_000;

const remembered = new WeakMap<LedgerClient, Map<string, Remembered>>();

/** The people who call servers of one name. */
export class Callers {
  constructor(
    readonly client: LedgerClient,
    private readonly server: string,
    private readonly settings: Settings,
  ) {}

  get tenant(): string {
    return this.settings.tenant;
  }

  /** Throws if the request names nobody. */
  of(sender: Sender): Caller {
    const { tenant, wait } = this.settings;
    const actor = actorOf(sender, this.settings.actor);
    const all = remembered.get(this.client) ?? new Map<string, Remembered>();
    remembered.set(this.client, all);

    const key = JSON.stringify([this.server, tenant, actor, wait]);
    if (!all.has(key)) {
      // The person names the conversation, so it lasts through a new token, session, app or process.
      const caller = new Caller(new Gate({ tenant, actor, wait, credential: `protect:${actor}` }), this.client, actor);
      all.set(key, { caller, timer: setTimeout(() => all.delete(key), FORGET_AFTER).unref() });
    }
    const { caller, timer } = all.get(key) as Remembered;
    timer.refresh();
    return caller;
  }

  /** The same, for a message that is no write, and so need name nobody. */
  find(sender: Sender): Caller | undefined {
    try {
      return this.of(sender);
    } catch {
      return undefined;
    }
  }
}

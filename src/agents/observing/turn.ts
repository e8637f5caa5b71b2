// A turn's wrapped calls, when they are only observed. Nothing here waits for the ledger, or throws.
import { randomUUID } from 'node:crypto';
import { isUniqueId } from '../../domain/admission/answered';
import type { Queued } from '../../domain/admission/apart';
import { isFromSubAgent } from '../../domain/admission/responses';
import { messageOf } from '../../domain/errors';
import { toJsonText } from '../../domain/json';
import { Recent } from '../../domain/mcp/recent';
import type { NotedCall, NotedResult, NotedRun } from '../../engine/observing/noted';
import type { Observer } from '../../engine/observing/observer';
import { currentAttempt } from '../../engine/wire/outgoing';
import { recentResults, type HistoryResult } from '../turns/messages';
import { CallQueue, type Place } from '../turns/queue';
import type { TurnOptions } from '../turns/turn-state';

/** A call as it is made. */
export type MadeCall = Pick<NotedCall, 'id' | 'action' | 'toolCallId' | 'input' | 'outdated'> & { history?: unknown };

/** For what becomes of a call. */
export interface Following {
  ended(end: NonNullable<NotedCall['end']>): void;
  /** The model got something else in place of its result. */
  lost(): void;
}

const MOST_RECALLED = 10_000;

export class ObservedTurn {
  /** The model's messages, as of its latest call. */
  history?: unknown;
  readonly #run: NotedRun;
  /** Why the guard would refuse every call of the turn. */
  #problem?: string;
  readonly #queue = new CallQueue();
  readonly #byCallId = new Recent<string, Following>(100);
  /** The results that have been read from the model's history, and those of them that no call has taken along yet. */
  readonly #recalled = new Set<string>();
  #results: NotedResult[] = [];
  #looks?: number;
  #hasNews = false;

  /** `resumes` is the ID of the run that a saved turn goes on with. */
  constructor(
    private readonly observer: Observer,
    options: TurnOptions,
    resumes?: string,
  ) {
    const { tenant, conversationId, requestId, actor, subjects, isForAnyone, knownAs } = options;
    // Behind MCP the IDs are derived, and only the host's own mean anything to a reader.
    const names = knownAs ?? { conversationId, requestId };
    let envelope = JSON.stringify(names);
    try {
      envelope = toJsonText({ actor, ...names }, 'request');
    } catch (error) {
      this.#problem = messageOf(error);
    }
    this.#run = {
      ...{ tenant, conversationId, requestId, envelope, subjects, isForAnyone },
      id: resumes ?? randomUUID(),
      began: performance.now(),
      ask: options.onExtra === 'ask',
      answered: new Map(),
    };
    this.#hasNews = resumes !== undefined;
    observer.noteArrival(this.#run);
  }

  get id(): string {
    return this.#run.id;
  }

  /** Notes that the guard would refuse every call from now on. */
  refuse(problem: string): void {
    this.#problem = problem;
  }

  /** False if too much is waiting for the ledger. The tool's call is then counted as dropped. */
  canNote(tool: string): boolean {
    if (!this.observer.hasRoom) this.drop(tool);
    return this.observer.hasRoom;
  }

  drop(tool: string): void {
    this.observer.noteDrop(this.#run.tenant, tool);
  }

  /** Notes a call that runs at once, in the place that it would have had in the turn's queue. */
  note({ history, ...made }: MadeCall): Following | undefined {
    const { observer } = this;
    const madeAt = performance.now();
    const inHistory = this.recall(history);
    const input = this.#problem === undefined ? made.input : { problem: this.#problem };
    const call: NotedCall = {
      ...{ ...made, input, run: this.#run, results: this.#results, looks: this.#looks },
      ...{ madeAt, at: NaN, beginsResponse: false, behind: null, undelivered: false },
    };
    const length = (input && 'size' in input ? input.size : 0) + lengthOf(call.results);
    if (!observer.reserve(call, length + 20 * (call.outdated?.size ?? 0))) return void this.drop(made.action.name);
    [this.#results, this.#looks, this.#hasNews] = [[], undefined, true];

    const isFromModel = !currentAttempt() || isFromSubAgent(made.toolCallId, inHistory);
    const following = this.#enqueue(call, history, isFromModel);
    if (made.toolCallId !== undefined) this.#byCallId.set(made.toolCallId, following);
    return following;
  }

  noteLook(): void {
    this.#looks = (this.#looks ?? 0) + 1;
  }

  replaced(toolCallId: string): void {
    this.#byCallId.get(toolCallId)?.lost();
  }

  /** Notes the results in the model's history that are new, and gives them all. */
  recall(history: unknown): HistoryResult[] | undefined {
    if (history === undefined) return undefined;
    this.history = history;
    const results = recentResults(history);
    for (const [index, result] of results.entries()) {
      const { toolCallId, isError } = result;
      const key = `${isUniqueId(toolCallId) || index} ${toolCallId} ${isError}`;
      if (this.#recalled.has(key) || this.#recalled.size >= MOST_RECALLED) continue;
      this.#recalled.add(key);
      this.#results.push({ toolCallId, isError, call: isUniqueId(toolCallId) ? undefined : callOf(result) });
      this.#hasNews = true;
    }
    return results;
  }

  finish(): void {
    if (!this.#hasNews) return;
    const finish = { run: this.#run, at: performance.now(), results: this.#results };
    this.#results = [];
    this.observer.noteFinish(finish, lengthOf(finish.results));
  }

  #enqueue(call: NotedCall, history: unknown, isFromModel: boolean): Following {
    const { observer } = this;
    const { madeAt } = call;
    const { timeout } = call.action.policy;
    // The guard would wait for a call no longer than this.
    const { left, leave } = observer.holdLine(timeout);

    async function wait({ beginsResponse, failedAhead }: Place): Promise<Line | undefined> {
      const [ahead] = (await failedAhead) as Line[];
      call.at = Math.max(madeAt, (ahead?.freeAt ?? 0) + TICK);
      call.behind = ahead?.first ?? null;
      call.beginsResponse = beginsResponse && isFromModel;
      observer.noteChange(call);
      await left;
      const freeAt = Math.max(call.at, call.end?.endedAt ?? madeAt + timeout);
      if (!ahead) return { first: call.id, freeAt };
      ahead.freeAt = freeAt;
      return undefined;
    }
    void this.#queue.add(history, wait, (line) => line);
    return followingOf(call, observer, leave);
  }
}

/**
 * Calls that would have waited for each other. Which of them went well is known only when they are weighed, so in place
 * of failures the queue hands this down the line.
 */
interface Line extends Queued {
  first: string;
  /** When the latest of them ended. */
  freeAt: number;
}

/** In milliseconds. It keeps a call after the one ahead of it, even on the ledger's clock. */
const TICK = 0.005;

/** A function of its own, so that what it returns does not keep the model's history alive. */
function followingOf(call: NotedCall, observer: Observer, leave: () => void): Following {
  function change(fields: Partial<NotedCall>): void {
    Object.assign(call, fields);
    if (!Number.isNaN(call.at)) observer.noteChange(call);
  }
  return {
    ended(end) {
      change({ end });
      leave();
    },
    lost: () => change({ undelivered: true }),
  };
}

function callOf({ call }: HistoryResult): NotedResult['call'] {
  if (!call) return undefined;
  try {
    const input: unknown = typeof call.input === 'string' ? JSON.parse(call.input) : call.input;
    return { name: call.name, inputText: toJsonText(input, 'input') };
  } catch {
    // No call that was recorded has such an input.
    return { name: '', inputText: 'null' };
  }
}

function lengthOf(results: NotedResult[]): number {
  return results.reduce(
    (sum, { toolCallId, call }) => sum + 100 + toolCallId.length + (call?.inputText.length ?? 0),
    0,
  );
}

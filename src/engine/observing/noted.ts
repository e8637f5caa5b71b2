// What a process notes of its calls, with no help from the ledger. Times are on the monotonic clock.
import type { Action } from '../../domain/action/definition';
import type { Asked } from '../../domain/observing/weigh';
import type { Ended } from '../../ledger/observations/store';
import type { Position } from '../../ledger/turns/request';

/** One turn. */
export interface NotedRun {
  id: string;
  began: number;
  tenant: string;
  conversationId: string;
  requestId: string;
  /** JSON text of the actor, and of the names that people know the conversation and the request by. */
  envelope: string;
  subjects?: string[];
  isForAnyone?: boolean;
  ask: boolean;
  /** Set once the ledger has noted its request. */
  position?: Position;
  /** The results in its model's history, each by its `answeredKey`, with the time when it was first seen there. */
  answered: Map<string, number>;
}

/** A result in a model's history. It has `call` where its ID alone may be another call's too. */
export interface NotedResult {
  toolCallId: string;
  isError: boolean;
  call?: { name: string; inputText: string };
}

export interface NotedCall {
  id: string;
  run: NotedRun;
  /** Its rules give what they gave when the call was made. */
  action: Action;
  toolCallId?: string;
  madeAt: number;
  /** When the guard would have weighed it. It is NaN until the calls ahead of it have ended. */
  at: number;
  beginsResponse: boolean;
  behind: string | null;
  /** Its snapshot, or else why the input cannot be recorded. It is dropped once the call is stored. */
  input?: { snapshot: unknown; size: number } | { problem: string };
  /** Those that are new in the history since the run's last call. */
  results: NotedResult[];
  looks?: number;
  /** Behind MCP. */
  outdated?: ReadonlySet<string>;
  end?: Omit<Ended, 'id'> & { endedAt: number };
  undelivered: boolean;
  /** An insert of it got no answer. */
  mayBeStored?: boolean;
  /** Set once it is stored. It is null if there is nothing to weigh. */
  admissible?: Asked['call'] | null;
}

export interface NotedFinish {
  run: NotedRun;
  at: number;
  results: NotedResult[];
}

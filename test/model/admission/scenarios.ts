export interface Bounds {
  /** The user's messages. */
  requests: number;
  operations: number;
  /** Retries and cancellations. */
  interventions: number;
}

/** How an attempt may go. With `lost`, the request or its reply is lost, and an operator decides. */
export type Fate = 'rejected' | 'lost' | 'misjudged';

export interface Scenario {
  name: string;
  quick: Bounds;
  deep: Bounds;
  /** An attempt may always succeed. */
  fates: Fate[];
  /** Each of these is one unless set. */
  conversations?: number;
  wishes?: number;
  /** Runs that are alive at once, for each request. */
  runs?: number;
  /** Ways in which the model may word one wish. Two unless set. */
  wordings?: number;
  /** The action's setting. A request then asks for two findings. */
  perRequest?: number;
  /** The action has a cooldown, and the model may lose its history and send a finished message again. */
  cooldown?: boolean;
  ask?: boolean;
  /** `authorize` may say no. */
  refuses?: boolean;
  keyed?: boolean;
  /** A wrapped tool, whose call may end before the tool starts, or while it is in doubt. */
  callerOnly?: true;
  /** The provider answers `processing`, and webhooks end that. A success may still fail. */
  answersLater?: boolean;
  /** A model may cancel an operation that has not been sent. */
  withdraws?: boolean;
  /** A backend calls `run` too. */
  backend?: boolean;
  /** What the second version of the action changes. Callers of both versions then overlap. */
  deploy?: 'target' | 'key' | 'another key';
}

type Limits = [requests: number, operations: number, interventions: number];

const bounds = ([requests, operations, interventions]: Limits): Bounds => ({ requests, operations, interventions });

function scenario<Name extends string>(name: Name, quick: Limits, deep: Limits, more: Partial<Scenario>) {
  return { fates: [], ...more, name, quick: bounds(quick), deep: bounds(deep) };
}

export const scenarios = [
  scenario('two conversations', [2, 2, 0], [2, 3, 0], { conversations: 2, wishes: 2, fates: ['rejected', 'lost'] }),
  scenario('three messages', [3, 2, 0], [3, 3, 0], { conversations: 2, wishes: 2, wordings: 1 }),
  scenario('retry and cancel', [2, 3, 2], [2, 3, 3], { wordings: 1, fates: ['rejected'] }),
  scenario('retry after doubt', [2, 3, 1], [2, 3, 2], { wordings: 1, fates: ['lost'] }),
  scenario('wrong decision', [1, 2, 1], [1, 3, 3], { wordings: 1, fates: ['misjudged'] }),
  scenario('answers later', [2, 2, 0], [2, 3, 1], { answersLater: true, wishes: 2, wordings: 1 }),
  scenario('fails later', [1, 3, 2], [1, 3, 3], { answersLater: true }),
  scenario('wrong decision, answered later', [1, 2, 1], [1, 3, 2], {
    answersLater: true,
    wordings: 1,
    fates: ['misjudged'],
  }),
  scenario('withdrawing', [2, 2, 1], [2, 3, 1], { withdraws: true }),
  scenario('withdrawing, keys', [2, 2, 1], [2, 3, 2], { withdraws: true, keyed: true }),
  scenario('wrapped tool', [2, 2, 0], [2, 3, 0], { callerOnly: true, fates: ['lost'] }),
  scenario('asking a person', [2, 2, 0], [2, 3, 0], { ask: true, fates: ['lost'] }),
  scenario('several for one request', [1, 3, 0], [1, 4, 0], { perRequest: 2, fates: ['rejected', 'lost'] }),
  scenario('two runs at once', [1, 3, 0], [1, 4, 0], { perRequest: 3, runs: 2 }),
  scenario('cooldown', [3, 2, 0], [3, 3, 0], { cooldown: true, wishes: 2, wordings: 1 }),
  scenario('keys', [2, 3, 1], [2, 3, 2], { keyed: true, backend: true, refuses: true, fates: ['rejected'] }),
  scenario('two keys', [2, 2, 0], [3, 3, 0], { keyed: true, wishes: 2 }),
  scenario('backend and turn', [1, 2, 0], [2, 3, 0], { backend: true, refuses: true }),
  scenario('deploy respells the target', [2, 3, 1], [2, 3, 2], { deploy: 'target', wordings: 1, fates: ['rejected'] }),
  scenario('deploy, and new words', [1, 3, 0], [2, 2, 0], { deploy: 'target' }),
  scenario('deploy adds a key', [2, 2, 0], [2, 3, 1], { deploy: 'key', fates: ['rejected'] }),
  scenario('deploy changes the key', [2, 3, 1], [2, 3, 2], {
    deploy: 'another key',
    keyed: true,
    wordings: 1,
    fates: ['rejected'],
  }),
  scenario('deploy adds a key to a backend', [0, 2, 0], [0, 3, 2], {
    deploy: 'key',
    backend: true,
    fates: ['rejected'],
  }),
];

export type ScenarioName = (typeof scenarios)[number]['name'];

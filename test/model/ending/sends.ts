// What a tool may send, what may come of it, and what the provider then holds.

/** How a request ends. `made` is what it does at the provider. */
export interface End {
  label: string;
  made: 'yes' | 'no' | 'maybe';
  status?: number;
  breaks?: 'before leaving' | 'after leaving';
  /** The status at the address that a redirect leads to. */
  then?: number | 'lost';
  /** Its client saw it fail, or lost patience, and may send it again. */
  invitesRetry?: boolean;
  isOpen?: boolean;
}

const OK: End = { label: '200', made: 'yes', status: 200 };
const INVALID: End = { label: '422', made: 'no', status: 422, invitesRetry: true };
const LOST: End = { label: 'a broken connection', made: 'maybe', breaks: 'after leaving', invitesRetry: true };
const HIDDEN_REFUSAL: End = { label: 'a 200 that holds a refusal', made: 'no', status: 200 };

const ENDS: End[] = [
  OK,
  INVALID,
  LOST,
  { label: 'no connection', made: 'no', breaks: 'before leaving', invitesRetry: true },
  { label: '429', made: 'no', status: 429, invitesRetry: true },
  { label: '500', made: 'maybe', status: 500, invitesRetry: true },
  { label: '408', made: 'maybe', status: 408, invitesRetry: true },
  { label: 'no answer yet', made: 'maybe', isOpen: true, invitesRetry: true },
  { label: 'a 200 that breaks off', made: 'yes', status: 200, breaks: 'after leaving', invitesRetry: true },
  { label: 'a 303, and then a broken connection', made: 'yes', status: 303, then: 'lost', invitesRetry: true },
  { label: 'a 307, and then a 422', made: 'no', status: 307, then: 422 },
];

export type Kind = 'POST' | 'PUT' | 'mutation' | 'inner call' | 'GET' | 'token' | 'harmless';

export interface Send {
  kind: Kind;
  /** Sends with one number are tries at one object. */
  item: number;
  /** Two items with one body are equal requests, and both are wanted. */
  body: number;
  key?: string;
  end: End;
  /** It begins together with the send before it. */
  isTwin?: boolean;
}

export const isWrite = ({ kind }: Send) => !['GET', 'token', 'harmless'].includes(kind);

const ENDS_OF: Record<Kind, End[]> = {
  POST: [...ENDS, HIDDEN_REFUSAL],
  PUT: [OK, LOST],
  mutation: [OK, HIDDEN_REFUSAL, LOST],
  'inner call': [OK, INVALID, { ...LOST, invitesRetry: false }],
  GET: [OK, LOST],
  token: [OK, LOST],
  harmless: [OK, LOST],
};

export const holdsRefusal = ({ end }: Send) => end === HIDDEN_REFUSAL;

/** Everything that the tool, or its HTTP client, may send next. */
export function* nextSends(sent: Send[]): Generator<Send> {
  const last = sent.at(-1);
  // A tool that has read a refusal does not go on.
  if (last && holdsRefusal(last)) return;
  const item = sent.length;
  for (const [kind, ends] of Object.entries(ENDS_OF) as [Kind, End[]][]) {
    for (const end of ends) yield { kind, item, body: item, end };
  }
  for (const end of ENDS) yield { kind: 'POST', item, body: item, key: `key${item}`, end };

  const hasRetries = sent.some((one) => one.body === last?.body && one !== last);
  if (last?.kind === 'POST' && !last.key && !hasRetries && (last.end === OK || last.end.isOpen)) {
    yield { ...last, item, end: OK, isTwin: last.end.isOpen };
  }
  for (const earlier of sent.filter((one) => mayBeRetried(one, sent))) {
    const keys = earlier.key ? [earlier.key, `key${item}`] : [undefined];
    const ends = earlier.kind === 'POST' ? ENDS : ENDS_OF[earlier.kind];
    for (const key of keys) for (const end of ends) yield { ...earlier, key, end };
  }
}

export function mayBeRetried(send: Send, sent: Send[]) {
  const isLatest = sent.findLast(({ item }) => item === send.item) === send;
  // Nobody could tell the resend of one of two equal requests from the other.
  const hasEqual = sent.some(({ item, body }) => body === send.body && item !== send.item);
  return isLatest && !hasEqual && send.kind !== 'inner call' && send.end.invitesRetry === true;
}

/** The fewest and the most objects that some tries at one item have made. */
export function objectsOf(tries: Send[], hasContract: boolean) {
  // The provider makes one object for each key. A contract's key travels in the body, and a PUT is its own key.
  const keyOf = ({ key, kind }: Send, index: number) => key ?? (hasContract || kind === 'PUT' ? 'own' : index);
  const count = (...made: End['made'][]) =>
    new Set(tries.flatMap((one, index) => (made.includes(one.end.made) ? [keyOf(one, index)] : []))).size;
  return { fewest: count('yes'), most: count('yes', 'maybe') };
}

export function describe({ kind, item, body, key, end, isTwin }: Send) {
  const equal = body === item ? '' : `, equal to item ${body}${isTwin ? ' and sent with it' : ''},`;
  return `${kind} of item ${item}${equal}${key ? ` under ${key}` : ''} gets ${end.label}`;
}

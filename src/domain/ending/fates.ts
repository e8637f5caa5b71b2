// What came of each write, and what the ledger keeps of it.
import type { KeptRequest, SeenWrite } from './evidence';
import type { Exchange } from './request';

export type Fate = SeenWrite['fate'];

const MAX_KEPT = 20;
const REQUEST_ID_HEADERS = [
  'request-id',
  'x-request-id',
  'x-github-request-id',
  'x-slack-req-id',
  'x-amzn-requestid',
  'x-amz-request-id',
  'twilio-request-id',
  'x-zendesk-request-id',
  'paypal-debug-id',
];

export function isOpen({ status, failed }: Exchange): boolean {
  return status === undefined && failed === undefined;
}

/** The provider may have failed before the work or after it. */
export function leavesDoubt(status: number): boolean {
  return status >= 500 || status === 408;
}

export function isUnsure({ status = 0, failed, resendStopped, settledBy }: Exchange): boolean {
  // A client that sends a request again has not had its answer, whatever was seen here.
  return !settledBy && (failed === 'after_leaving' || leavesDoubt(status) || resendStopped === true);
}

/** The fate by the status alone. `accepted` may still be a 200 that holds a refusal. */
export function fateOf(exchange: Exchange): Fate {
  const { status, failed, settledBy } = exchange;
  if (settledBy) return 'accepted';
  if (isUnsure(exchange)) return 'unsure';
  if (failed || status === 429) return 'not_taken';
  if (status === undefined) return 'in_flight';
  return status >= 400 ? 'refused' : 'accepted';
}

/** A 307 or 308 asks for the same request at another address. If that was answered, its answer is the one that counts. */
export function wasPassedOn(exchange: Exchange): boolean {
  const { status, redirectedTo } = exchange;
  return (status === 307 || status === 308) && redirectedTo?.status !== undefined && !isUnsure(exchange);
}

export function requestIdIn(header: (name: string) => string | undefined): string | undefined {
  // A server may echo what it was sent, so only what looks like an ID is kept.
  return REQUEST_ID_HEADERS.map(header).find((value) => value !== undefined && /^[\w:.=/+-]{1,128}$/.test(value));
}

/** In order. If there are too many, those that a person must look into come before the rest. */
export function keep(writes: Exchange[]): KeptRequest[] {
  const rows = writes.flatMap((write) => {
    const { method, url, status, requestId, resendStopped } = write;
    const sent: KeptRequest = { method, host: url.host, ...(status && { status }), ...(requestId && { requestId }) };
    if (!resendStopped) return [{ request: sent, rank: isUnsure(write) ? 1 : isOpen(write) ? 2 : 3 }];
    const stopped: KeptRequest = { method, host: url.host, stopped: true };
    return [sent, stopped].map((request) => ({ request, rank: 0 }));
  });
  const chosen = new Set([...rows].sort((a, b) => a.rank - b.rank).slice(0, MAX_KEPT));
  return rows.filter((row) => chosen.has(row)).map(({ request }) => request);
}

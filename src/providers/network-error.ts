import { NoEffectError, UncertainError } from '../domain/errors';

interface NetworkError {
  name?: unknown;
  message?: unknown;
  code?: unknown;
  syscall?: unknown;
  errors?: unknown;
  cause?: unknown;
  /** Where stripe-node keeps the cause. */
  detail?: unknown;
}

const MAX_DEPTH = 8;
const SYSCALLS_BEFORE_SENDING = new Set<unknown>(['connect', 'getaddrinfo', 'queryA', 'queryAaaa']);
const CODES_BEFORE_SENDING = new Set<unknown>([
  'UND_ERR_CONNECT_TIMEOUT',
  'CERT_HAS_EXPIRED',
  'CERT_NOT_YET_VALID',
  'CERT_REVOKED',
  'CERT_UNTRUSTED',
  'DEPTH_ZERO_SELF_SIGNED_CERT',
  'SELF_SIGNED_CERT_IN_CHAIN',
  'UNABLE_TO_GET_ISSUER_CERT',
  'UNABLE_TO_GET_ISSUER_CERT_LOCALLY',
  'UNABLE_TO_VERIFY_LEAF_SIGNATURE',
  'ERR_TLS_CERT_ALTNAME_INVALID',
]);

/** The failures at the bottom of a chain of wrappers. An `AggregateError` has one for each address tried. */
function origins(error: unknown, depth = 0): NetworkError[] {
  const failure = Object(error) as NetworkError;
  if (depth === MAX_DEPTH || failure.syscall !== undefined) return [failure];
  const inner: unknown[] = Array.isArray(failure.errors) ? failure.errors : [failure.cause ?? failure.detail];
  const found = inner.filter(Boolean).flatMap((each) => origins(each, depth + 1));
  return found.length > 0 ? found : [failure];
}

/** Names a failure by its code alone: its message may hold a URL, and the URL a password. */
function codeOf(error: unknown): string {
  const names = origins(error).map(({ code, name }) => [code, name].find((part) => typeof part === 'string'));
  return [...new Set(names)].join(', ') || 'unknown error';
}

/**
 * Turns what `fetch`, `node:http` or an SDK threw into the error that `execute` should throw: a retryable
 * `NoEffectError` if no connection was ever made, otherwise an `UncertainError`.
 *
 * The error describes the last request only, so turn off retries and redirects (`redirect: 'manual'`).
 */
export function classifyNetworkError(error: unknown): NoEffectError | UncertainError {
  const neverSent = origins(error).every(
    ({ syscall, code }) => SYSCALLS_BEFORE_SENDING.has(syscall) || CODES_BEFORE_SENDING.has(code),
  );
  return networkFailure(error, { mayHaveLeft: !neverSent });
}

/** undici has no code of its own for a refused tunnel. */
function proxyRefusal(error: unknown): string | undefined {
  const status = /^Proxy response \((\d{3})\)/.exec(String((Object(error) as NetworkError).message))?.[1];
  return status && `the proxy answered ${status}`;
}

export function networkFailure(error: unknown, phase: { mayHaveLeft: boolean }): NoEffectError | UncertainError {
  return phase.mayHaveLeft
    ? new UncertainError(`No answer came, and the request may have arrived (${codeOf(error)})`)
    : new NoEffectError(`The request was never sent (${proxyRefusal(error) ?? codeOf(error)})`, { retryable: true });
}

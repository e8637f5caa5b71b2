import { origins, wasNeverSent, type NetworkError } from '../domain/ending/never-sent';
import { NoEffectError, UncertainError } from '../domain/errors';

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
  return networkFailure(error, { mayHaveLeft: !wasNeverSent(error) });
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

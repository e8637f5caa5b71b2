export interface NetworkError {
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
export function origins(error: unknown, depth = 0): NetworkError[] {
  const failure = Object(error) as NetworkError;
  if (depth === MAX_DEPTH || failure.syscall !== undefined) return [failure];
  const inner: unknown[] = Array.isArray(failure.errors) ? failure.errors : [failure.cause ?? failure.detail];
  const found = inner.filter(Boolean).flatMap((each) => origins(each, depth + 1));
  return found.length > 0 ? found : [failure];
}

/** Whether the error shows that no connection was ever made. */
export function wasNeverSent(error: unknown): boolean {
  return origins(error).every(
    ({ syscall, code }) => SYSCALLS_BEFORE_SENDING.has(syscall) || CODES_BEFORE_SENDING.has(code),
  );
}

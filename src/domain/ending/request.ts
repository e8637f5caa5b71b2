// An HTTP request that an attempt made, as far as it could be seen. None of this is stored.

/** What a tool's `harmless` rule is asked about. */
export interface OutgoingRequest {
  /** In capitals. Never GET, HEAD or OPTIONS, which are always harmless. */
  method: string;
  url: URL;
  /** Missing if it is larger than 256 KiB, or is a stream that could not be read. */
  body?: string;
}

/** The most of one body that is held in memory. */
export const BODY_LIMIT = 256 * 1024;

export interface Body {
  /** Its first bytes, one character for each. */
  text: string;
  /** `text` is all of it. */
  whole: boolean;
  /** What stands for `text` once its request has ended: a digest of so many of its first characters. */
  trace?: { length: number; digest: string };
}

/**
 * - `telemetry` and `read` are ignored.
 * - `write_with_verdict`: its 200 can hold a refusal.
 */
export type Purpose = 'telemetry' | 'read' | 'write_with_verdict' | 'write';

export interface SeenRequest {
  method: string;
  url: URL;
  /** By their names in lower case. */
  headers: Record<string, string | undefined>;
  body: Body;
}

/** A request that may be a write, and what has come of it so far. */
export interface Exchange extends SeenRequest {
  /** Its method and URL, as a resend would share them. */
  address: string;
  /** Set once it can no longer change. */
  purpose?: Purpose;
  /** In milliseconds, on any clock that only goes forward. */
  beganAt: number;
  /** Where its start and its answer come among all that the attempt did. */
  order: { began: number; answered?: number };
  status?: number;
  requestId?: string;
  /** How it failed, if no answer came. */
  failed?: 'before_leaving' | 'after_leaving';
  /** Its caller got no whole answer after all: the body broke off, or the redirect led to a failure. */
  answerLost?: boolean;
  /** The request that its redirect led to, if that too may be a write. */
  redirectedTo?: Exchange;
  redirectedFrom?: Exchange;
  /** A request just like it was sent beside it and answered, so the tool makes several on purpose. */
  hasTwin?: boolean;
  /** A resend of it was stopped. */
  resendStopped?: boolean;
  /** The accepted resend that shows it to have been done once. */
  settledBy?: Exchange;
  hasEnded?: boolean;
}

// CONNECT only opens a tunnel. What goes through the tunnel is seen by itself.
const NEVER_WRITE = new Set(['GET', 'HEAD', 'OPTIONS', 'CONNECT']);

export function mayWrite(method: string): boolean {
  return !NEVER_WRITE.has(method);
}

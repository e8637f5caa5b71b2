import type { z } from 'zod';
import type { Duration } from './duration';
import type { ToolError } from './operation/events';
import type { Outcome } from './operation/outcome';

/** After `unavailable` the call may have been accepted: repeat it with the same key. After the others it was not. */
export type ErrorCode = 'invalid_input' | 'not_authorized' | 'conflict' | 'not_found' | 'unavailable';

interface OncewardErrorOptions extends ErrorOptions {
  operationId?: string;
  earlier?: EarlierState;
  tooLarge?: boolean;
}

/** How an operation stands, with nothing of its content. */
export type EarlierState = Pick<Outcome, 'operationId' | 'status' | 'effect'>;

const IS_ONCEWARD_ERROR = Symbol.for('onceward.error');

/** The only error that the client throws. */
export class OncewardError extends Error {
  override readonly name = 'OncewardError';
  readonly code: ErrorCode;
  /** With `conflict`: the operation that stands in the way. */
  readonly operationId?: string;
  /** With `not_authorized` and `invalid_input`: the operation that this caller made before, with the same arguments. */
  readonly earlier?: EarlierState;
  /** With `invalid_input`: the fault is the value's size. */
  readonly tooLarge?: boolean;

  constructor(code: ErrorCode, message: string, options: OncewardErrorOptions = {}) {
    super(message, options);
    this.code = code;
    this.operationId = options.operationId;
    this.earlier = options.earlier;
    this.tooLarge = options.tooLarge;
    Object.defineProperty(this, IS_ONCEWARD_ERROR, { value: true });
  }

  /** Makes `instanceof` hold for an error from another copy of this package, which a framework may have loaded. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return this === OncewardError ? IS_ONCEWARD_ERROR in Object(value) : super[Symbol.hasInstance](value);
  }

  /** The same refusal, saying what became of the earlier call. */
  naming({ operationId, status, effect }: EarlierState): OncewardError {
    const refusal = this.message.replace(/\.$/, '');
    const message = `${refusal}. An earlier call with these arguments made ${operationId}, whose status is ${status}.`;
    return new OncewardError(this.code, message, { cause: this.cause, earlier: { operationId, status, effect } });
  }
}

export interface UncertainOptions extends ErrorOptions {
  /** The provider stored a failure under this key and will only replay it. */
  keySpent?: boolean;
  /** The provider's ID for the request. */
  requestId?: string;
  /** The least time to wait before another attempt. It counts for a day at most in doubt, and an hour from a lookup. */
  retryAfter?: Duration;
}

export interface NoEffectOptions extends UncertainOptions {
  /** Another attempt may work. Without it the rejection is final. */
  retryable?: boolean;
  /**
   * The provider replayed a refusal that it had stored under this key, so no request under the key did anything. This
   * clears the doubt of earlier attempts, and spends the key. Never set it for a replayed server error.
   */
  replayed?: boolean;
}

abstract class AttemptError extends Error {
  readonly keySpent: boolean;
  readonly requestId?: string;
  readonly retryAfter?: Duration;

  constructor(message: string, options: UncertainOptions = {}) {
    super(message, options);
    this.keySpent = options.keySpent ?? false;
    this.requestId = options.requestId;
    this.retryAfter = options.retryAfter;
  }
}

/**
 * Thrown by `execute` to say that this request certainly did nothing.
 *
 * @example
 * if (response.status === 429) throw new NoEffectError('Too many requests', { retryable: true, retryAfter: '30s' });
 */
export class NoEffectError extends AttemptError {
  override readonly name = 'NoEffectError';
  readonly retryable: boolean;
  readonly replayed: boolean;

  constructor(message: string, options: NoEffectOptions = {}) {
    super(message, { ...options, keySpent: options.keySpent || options.replayed });
    this.retryable = options.retryable ?? false;
    this.replayed = options.replayed ?? false;
  }
}

/** Thrown by `execute` when the request may have taken effect. Any other throw means the same, with less detail. */
export class UncertainError extends AttemptError {
  override readonly name = 'UncertainError';
}

/** How a wrapped tool's attempt says that it was judged `errored`. No action throws it. */
export class ErroredAttempt extends Error {
  override readonly name = 'ErroredAttempt';

  constructor(
    message: string,
    readonly why: ToolError,
  ) {
    super(message);
  }
}

/** One of an action's own functions threw, or gave what it must not. Other arguments are not the cure. */
export class FaultyRule extends OncewardError {
  constructor(
    readonly rule: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super('invalid_input', message, options);
  }
}

/** Parses `value`, or throws `invalid_input` naming the first few fields at fault. */
export function parse<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  subject: string,
  parsing?: z.core.ParseContext<z.core.$ZodIssue>,
): z.output<Schema> {
  const parsed = schema.safeParse(value, parsing);
  if (parsed.success) return parsed.data;
  throw invalid(subject, parsed.error);
}

export function invalid(subject: string, error: z.ZodError): OncewardError {
  const faults = error.issues
    .slice(0, 5)
    .map(({ path, message }) =>
      (path.length > 0 ? `${path.map(String).join('.')}: ${message}` : message).slice(0, 300),
    );
  return new OncewardError('invalid_input', `Invalid ${subject}: ${faults.join('; ')}`);
}

export function messageOf(error: unknown): string {
  const { message, code } = Object(error) as { message?: unknown; code?: unknown };
  // A refused connection to a name with several addresses has a code and no message.
  const text = [message, code, error].find((part): part is string => typeof part === 'string' && part !== '');
  return text ?? 'no message';
}

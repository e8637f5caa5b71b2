import { STATUS_CODES } from 'node:http';
import { HTTPException } from 'hono/http-exception';
import type { Logger } from 'pino';
import { FaultyRule, OncewardError, type EarlierState, type ErrorCode } from '../domain/errors';

const CODES = {
  400: 'invalid_input',
  401: 'unauthenticated',
  403: 'not_authorized',
  404: 'not_found',
  405: 'invalid_input',
  409: 'conflict',
  413: 'too_large',
  422: 'conflict',
  500: 'internal',
  503: 'unavailable',
} as const;

export const PROBLEM_CODES = [...new Set(Object.values(CODES))];

type ProblemStatus = keyof typeof CODES;

const STATUSES: Record<ErrorCode, ProblemStatus> = {
  invalid_input: 400,
  not_authorized: 403,
  not_found: 404,
  conflict: 409,
  unavailable: 503,
};

const HEADERS: Partial<Record<ProblemStatus, Record<string, string>>> = {
  401: { 'www-authenticate': 'Bearer' },
  503: { 'retry-after': '1' },
};

const REPEAT = 'The request may have been accepted: repeat it unchanged, with the same key or requestId.';

/** An error as RFC 9457 describes it. */
export class Problem extends Error {
  constructor(
    readonly status: ProblemStatus,
    detail: string,
    readonly operationId?: string,
    readonly earlier?: EarlierState,
  ) {
    super(detail);
  }

  toResponse(headers?: Record<string, string>): Response {
    const { status, message: detail, operationId, earlier } = this;
    const body = {
      type: 'about:blank',
      title: STATUS_CODES[status],
      status,
      detail,
      code: CODES[status],
      operationId,
      earlier,
    };
    return new Response(JSON.stringify(body), {
      status,
      headers: { 'content-type': 'application/problem+json', ...HEADERS[status], ...headers },
    });
  }
}

/** For `catch`: turns the client's error with this code into a value, and throws any other again. */
export function onCode<Value>(code: ErrorCode, handle: (error: OncewardError) => Value): (error: unknown) => Value {
  return (error) => {
    if (error instanceof OncewardError && error.code === code) return handle(error);
    throw error;
  };
}

/** A key or an `attemptId` that comes again with other arguments is 422. Other conflicts are 409. */
export const asChangedRequest = onCode('conflict', ({ message, operationId }) => {
  throw new Problem(422, message, operationId);
});

/** What a caller is told of any error. The causes of a 5xx go to the log, since they can name hosts and users. */
export function toProblem(error: unknown, logger: Logger): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof HTTPException && error.status === 403) {
    return new Problem(403, 'This form was sent from another site, so nothing was done.');
  }
  if (error instanceof FaultyRule) {
    return new Problem(500, `Nothing was sent: the action's ${error.rule} failed. The service's log says where.`);
  }
  // The error's message is not logged, because an action's own code may have quoted the arguments in it.
  const { name, stack, cause } = Object(error) as Error;
  if (!(error instanceof OncewardError)) {
    logger.error({ error: name, at: stack?.match(/^ {4}at .*/gm) }, 'A request failed');
    return new Problem(500, `The service failed. ${REPEAT}`);
  }
  if (error.code === 'unavailable') {
    const { name, code } = Object(cause) as NodeJS.ErrnoException;
    logger.warn({ error: code ?? name }, "A request got no answer from the ledger, or from an action's own check");
    return new Problem(503, `The ledger, or a check that the action makes, did not answer. ${REPEAT}`);
  }
  return new Problem(error.tooLarge ? 413 : STATUSES[error.code], error.message, error.operationId, error.earlier);
}

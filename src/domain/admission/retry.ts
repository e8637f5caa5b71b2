import type { Admission, Known, Refused, Retry } from './situation';

/** Whether a failed operation may be sent again, as its intent's next generation. */
export function admitRetry<Operation extends Known>(
  operations: readonly Operation[],
  retry: Retry,
): Admission<Operation> {
  const failed = operations.find(({ id }) => id === retry.retryOf) as Operation;
  const generations = operations.filter(({ intent }) => intent === failed.intent);

  // Two operators who both press "retry" get one successor.
  const successor = generations.find(({ generation }) => generation === failed.generation + 1);
  if (successor) return { kind: 'repeat', operation: successor };

  const { status } = failed.summary;
  if (status !== 'failed')
    return refuse('conflict', `Only a failed operation can be retried, and this one is ${status}.`);
  if (failed.erased) return refuse('conflict', 'The request was erased, so there is nothing to send.');
  return { kind: 'new' };
}

function refuse(code: Refused['code'], message: string): Refused {
  return { kind: 'refused', code, message };
}

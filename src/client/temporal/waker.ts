import type { Remembered } from '../../domain/operation/restore';
import type { Waker } from '../../engine/waker';
import { isAlreadyStarted, isNotFound, type Workflows } from './workflows';

/** Each operation is woken by its workflow. A call that Temporal does not answer in time is left to the sweeper. */
export function temporalWaker(workflows: Workflows): Waker {
  return {
    usesTemporal: true,

    async recall(operationId, wait) {
      const asked = workflows.lastSeen(operationId).then(
        (seen): Remembered => ({ workflow: 'exists', seen }),
        (error: unknown) => (isNotFound(error) ? ({ workflow: 'absent' } as const) : Promise.reject(error)),
      );
      return (await workflows.bestEffort(asked, wait)) ?? { workflow: 'no_answer' };
    },

    async startForAttempt(bookmark, taskQueue, untilDeadline) {
      const started = workflows.startLater(bookmark, taskQueue, untilDeadline).then(
        () => false,
        (error: unknown) => isAlreadyStarted(error) || Promise.reject(error),
      );
      const wasThere = await workflows.bestEffort(started);
      if (wasThere === undefined) workflows.warn('no answer in time', 'requests leave with no check for a restore');
      return wasThere === true;
    },

    start: (operationId, taskQueue) =>
      workflows.bestEffort(workflows.start(operationId, taskQueue, 'REJECT_DUPLICATE')),
    noteAttempt: (bookmark) => workflows.bestEffort(workflows.noteAttempt(bookmark)),
    signal: (operationId) => workflows.bestEffort(workflows.signal(operationId)),
    wake: (operationId, taskQueue) => workflows.bestEffort(workflows.wake(operationId, taskQueue)),
    dismiss: (bookmark) => workflows.bestEffort(workflows.dismiss(bookmark)),
    close: () => workflows.close(),
  };
}

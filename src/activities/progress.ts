import type { Step } from '../domain/operation/next-step';
import type { Bookmark } from '../domain/operation/restore';
import type { Context } from '../engine/context';
import type { Recorded } from '../engine/attempts/record';
import type { Progress } from '../workflows/protocol';

/** What the workflow is told after a step. */
export function toProgress({ logger }: Context, { operationId, seen }: Bookmark, recorded: Recorded): Progress {
  if (!recorded) {
    // Stays open and keeps its mark: if the same key is claimed again, that is how the restore is noticed.
    logger.error(
      { operationId },
      'The ledger does not have this operation. Was it restored, or does another database share this task queue?',
    );
    return { step: { kind: 'wait' }, seen };
  }
  const { step, now } = recorded;
  return {
    step: instructionFor(step, now),
    seen: recorded.seen,
  };
}

function instructionFor(step: Step, now: number): Progress['step'] {
  if (step.kind === 'sleep') return { kind: 'sleep', ms: Math.ceil(step.until - now) };
  return step.kind === 'lookup' ? { kind: 'lookup' } : step;
}

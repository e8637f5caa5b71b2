// What may lift a hold from outside a turn. A hold that is lifted too soon lets a reworded call do the write again.
import { isUnderWay, type Status } from '../operation/outcome';
import { UNREPORTED_WINDOW } from './turn';

/** Why a user who was told the status `told` does not count as knowing how the operation ended. */
export function whyNotReported(status: Status, told = status): string | undefined {
  if (told !== status) return 'It is not as the user was told.';
  return isUnderWay({ status }) ? 'It has no outcome to tell yet.' : undefined;
}

/** Recent turns and holds still stop duplicates, so a prune keeps them however short `olderThan` is. */
export function turnsToKeep(now: number, olderThan: number): { cutoff: number; holdingSince: number } {
  return { cutoff: now - Math.max(olderThan, UNREPORTED_WINDOW), holdingSince: now - UNREPORTED_WINDOW };
}

import type { Flag } from '../domain/operation/events';

/** Why an operation is flagged, as the console and the command line say it. */
export const FLAG_SENTENCES: Record<Flag, string> = {
  contradiction: 'Its object was found after it was said not to have happened.',
  second_object: 'A second object was reported for it.',
  shared_object: 'The provider reported a failure of an object ID that another operation has too.',
};

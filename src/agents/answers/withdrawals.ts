// What a model is told of its attempt to cancel.
import type { Status } from '../../domain/operation/outcome';
import type { Earlier, Withdrawal } from './results';
import { stateInWords } from './outcomes';

/** `before` is the status that the call found. */
export function withdrawal(operation: Earlier, before: Status): Withdrawal {
  return { cancelled: operation.status === 'cancelled', operation, message: messageFor(operation, before) };
}

function messageFor(operation: Earlier, before: Status): string {
  switch (operation.status) {
    case 'cancelled':
      return before === 'cancelled'
        ? `There was nothing left to cancel: it ${stateInWords(operation)}. Tell the user.`
        : 'Cancelled in time: it did not happen, and will not. Tell the user, or make the call that they want in its place.';
    case 'failed':
      return 'There was nothing to cancel: it failed and did not happen. Tell the user.';
    case 'errored':
      return `There was nothing to cancel: it ${stateInWords(operation)}. Tell the user.`;
    case 'succeeded':
    case 'processing':
    case 'abandoned':
      return `It is too late to cancel: it ${stateInWords(operation)}. Tell the user, and make no call in its place.`;
    default:
      return 'It was NOT cancelled in time: a request has left, so it may have happened. Nothing more will be sent. Tell the user, and make no call in its place.';
  }
}

export const notFound = (): Withdrawal => ({
  cancelled: false,
  message: 'Nothing was cancelled: this conversation has no operation with that ID. Find the ID with action_status.',
});

export const withdrawalUnheard = (): Withdrawal => ({
  cancelled: false,
  message:
    'It may not be cancelled, because its record cannot be reached. Tell the user that it may still happen, and make no call in its place.',
});

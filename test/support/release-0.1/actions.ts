import type { fakeAction, FakeActionOptions } from '../../../src/testing/fake-action';

/** A fake action as plain JSON, so that it can be handed to another process. */
export interface ActionSpec extends FakeActionOptions {
  name: string;
  /** Gives it a `key`, which is its target. */
  keyed?: boolean;
  /** It needs approval for a larger `amount`. */
  approveAbove?: number;
}

/** Defines the action with either version's `fakeAction`. */
export function toAction(define: typeof fakeAction, { keyed, approveAbove, ...options }: ActionSpec) {
  return define({
    ...options,
    key: keyed ? ({ target }) => target : undefined,
    needsApproval: approveAbove === undefined ? undefined : ({ input }) => (input.amount ?? 0) > approveAbove,
  });
}

import { Workflows } from '../../src/client/temporal/workflows';

/**
 * An inline caller sends without its witness if Temporal takes over a second, as the shared server may while other
 * suites use it. For the rest of this test callers wait for the answer, so the result does not depend on the load.
 */
export function waitForTemporal(start: { defer(cleanUp: () => unknown): void }) {
  const { bestEffort } = Workflows.prototype;
  const spy = jest.spyOn(Workflows.prototype, 'bestEffort').mockImplementation(function (this: Workflows, call) {
    return bestEffort.call(this, call, 60_000);
  });
  start.defer(() => spy.mockRestore());
}

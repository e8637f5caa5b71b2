import { ClockEstimate } from '../../src/ledger/connection/clock';

afterEach(() => jest.restoreAllMocks());

test("the estimate of the ledger's clock runs on from its latest reading", () => {
  const monotonic = jest.spyOn(performance, 'now').mockReturnValue(100);
  const clock = new ClockEstimate(5000);
  monotonic.mockReturnValue(400.5);
  expect([clock.now(), clock.at(200)]).toEqual([5300, 5100]);

  clock.note(2000);
  monotonic.mockReturnValue(450.5);
  expect(clock.now()).toBe(2050);
});

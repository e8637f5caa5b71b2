// For tests whose outcome must not depend on how long a step takes on a busy machine.

/** No time seems to pass in this process while `work` runs. Timers still fire. */
export async function withClocksStopped<T>(work: () => Promise<T>): Promise<T> {
  const [date, moment] = [Date.now(), performance.now()];
  const spies = [jest.spyOn(Date, 'now').mockReturnValue(date), jest.spyOn(performance, 'now').mockReturnValue(moment)];
  try {
    return await work();
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}

/** Timers of this length that are set while `work` runs do not fire until it has ended. */
export async function withTimersHeld<T>(length: number, work: () => Promise<T>): Promise<T> {
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  const set = setTimeout;
  const spy = jest.spyOn(globalThis, 'setTimeout').mockImplementation((callback, delay, ...args) => {
    return set(delay === length ? () => void released.then(() => callback(...args)) : callback, delay, ...args);
  });
  try {
    return await work();
  } finally {
    spy.mockRestore();
    release();
  }
}

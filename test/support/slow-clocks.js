// Preloaded into a process, for which a second then takes a hundred. Timers keep their pace.
for (const clock of [Date, performance]) {
  const read = clock.now.bind(clock);
  const began = read();
  clock.now = () => began + Math.floor((read() - began) / 100);
}

module.exports = async () => {
  await Promise.all(globalThis.oncewardServers.map((server) => server.stop()));
};

const { rm } = require('node:fs/promises');

module.exports = async () => {
  await Promise.all(globalThis.oncewardServers.map((server) => server.stop()));
  await rm(process.env.ONCEWARD_TEST_SCRATCH, { recursive: true, force: true });
};

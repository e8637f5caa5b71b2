const { TestEnvironment } = require('jest-environment-node');

// Jest runs `afterAll` hooks in the order of their definition, so one defined by `useServers()` would drop the
// database under the file's own workers. This runs its clean-up after all of them.
module.exports = class extends TestEnvironment {
  async setup() {
    await super.setup();
    this.global.oncewardCleanUps = [];
  }

  async handleTestEvent({ name }) {
    if (name === 'run_finish') for (const cleanUp of this.global.oncewardCleanUps) await cleanUp();
  }
};

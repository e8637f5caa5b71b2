const { default: Sequencer } = require('@jest/test-sequencer');

const isModelCheck = ({ path }) => path.endsWith('model.test.ts');

// On a first run Jest starts with the largest files. The model checks are short files that take a minute each.
module.exports = class extends Sequencer {
  sort(tests) {
    return super.sort(tests).toSorted((a, b) => isModelCheck(b) - isModelCheck(a));
  }
};

// A contender whose action does nothing, and which makes its own large inputs, so that only its handling of them is timed.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { timed } from '../support/timing.js';
import { input, payloads } from './ways/actions.js';

export async function start({ module, ...settings }) {
  const execute = async ({ target }) => ({ result: { id: 'made', target } });
  const actions = { write: { input, execute, contract: 'none' } };
  const contender = await (await import(`../${module}`)).start({ ...settings, actions });
  return {
    async time(shape) {
      const key = randomUUID();
      const call = () => contender.run('write', key, { target: key, ...payloads[shape] });
      return timed(async () => assert.equal(await call(), 'happened'));
    },
  };
}

// An inline caller in its own process, for tests that kill one. Each call stops for good at the point that its target names.
import { createClient } from 'onceward';
import { fakeAction, type FakeActionOptions } from '../../src/testing/fake-action';

export interface InlineProcess {
  actions: FakeActionOptions[];
  targets: string[];
  tenant: string;
  temporal?: false;
}

const { actions, targets, tenant, temporal } = JSON.parse(process.argv[2]!) as InlineProcess;

function stopping(options: FakeActionOptions) {
  const { execute } = fakeAction(options);
  return fakeAction({
    ...options,
    async execute(input, context) {
      if (input.target !== 'before the send') await execute(input, context);
      console.log(`${options.name} stopped ${input.target}`);
      return new Promise(() => {});
    },
  });
}

async function main() {
  const client = await createClient({ inline: true, temporal });
  for (const action of actions.map(stopping)) {
    for (const target of targets) void client.run(action, { tenant, key: target, input: { target } });
  }
}

void main();

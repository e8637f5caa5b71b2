// The actions that the containers of docker-compose.yml run. Replace this one with your own.
import { defineAction } from 'onceward';
import { z } from 'zod';

const logMessage = defineAction({
  name: 'log_message',
  description: "Write a message to the worker's log",
  input: z.object({ channel: z.string(), text: z.string() }),
  target: (input) => input.channel,
  contract: 'none',
  async execute(input, { operationId }) {
    console.log(JSON.stringify({ operationId, ...input }));
    return { objectId: operationId };
  },
});

export default { actions: [logMessage] };

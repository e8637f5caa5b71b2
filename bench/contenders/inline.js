import { protect } from '../../dist/agents/ai/index.js';
import { createClient } from '../../dist/index.js';
import { identifiersOf } from '../support/load.js';
import { TENANT } from './onceward.js';
import { defineActions, send } from './provider.js';

/** Onceward with PostgreSQL alone. */
export async function start(settings) {
  const actions = defineActions(settings.actions);
  const client = await createClient({ databaseUrl: settings.databaseUrl, inline: true, temporal: false });
  const ways = {
    async run(action, key, input) {
      return (await client.run(actions[action], { tenant: TENANT, key, input, wait: '10m' })).effect;
    },
    // All that an agent's request costs: the turn, the wrapping, one call with no rule, and the finish.
    async protect(action, key, input) {
      const turn = client.turn({ tenant: TENANT, actor: `user-${key}`, conversationId: key, requestId: key });
      const tools = protect(turn, { write: { execute: (given) => send(actions[action], key, given) } });
      const result = await tools.write.execute({ ...input, ...identifiersOf(key) }, { toolCallId: key, messages: [] });
      await turn.finish();
      return result.id ? 'happened' : result.effect;
    },
  };
  return { run: ways[settings.way] };
}

// The same scripted conversations with each guard, counted at the provider.
import { say, sum, table } from '../../support/report.js';
import { guards } from './guards.js';
import { playAll } from './play.js';
import { conversations } from './scripts.js';

const measures = {
  duplicates: { heading: 'Duplicates', word: 'duplicate' },
  silent: { heading: 'Wishes dropped silently', word: 'dropped' },
  refused: { heading: 'Wishes refused, and told so', word: 'refused' },
};

const faultsIn = (counts) =>
  Object.entries(measures).flatMap(([name, { word }]) => Array.from({ length: counts[name] }, () => word));

export async function compareConversations(stack) {
  const field = Object.values(guards);
  const results = await Promise.all(field.map((guard) => playAll(stack, guard, conversations)));

  say(`## Conversations: ${conversations.length}, all scripted`);
  table(
    ['', ...Object.values(measures).map(({ heading }) => heading)],
    field.map(({ label }, index) => [
      label,
      ...Object.keys(measures).map((name) => sum(Object.values(results[index]).map((counts) => counts[name]))),
    ]),
  );
  say('### By conversation');
  table(
    ['Conversation', ...field.map(({ label }) => label)],
    conversations.map(({ id, label }) => [label, ...results.map((result) => faultsIn(result[id]).join(', ') || 'ok')]),
  );
}

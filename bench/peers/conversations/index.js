// The same scripted conversations with each guard, counted at the provider.
import { say, table } from '../../support/report.js';
import { days, playDays } from './days.js';
import { tablesOf } from './tables.js';

const print = ([header, ...rows]) => table(header, rows);

export async function compareConversations(stack) {
  const results = await playDays(stack);
  for (const [name, day] of Object.entries(days)) {
    const { totals, byConversation } = tablesOf(day, results[name]);
    say(`## ${day.title}: ${day.conversations.length} conversations, all scripted`);
    print(totals);
    say('### By conversation');
    print(byConversation);
  }
}

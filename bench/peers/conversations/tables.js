import { guards } from './guards.js';
import { total } from './play.js';

/** A day's results as two tables, each a list of rows of which the first is the header. */
export function tablesOf({ conversations, measures }, results) {
  const field = Object.entries(guards).map(([name, guard]) => ({ ...guard, counts: results[name] }));
  const inWords = (counts) =>
    Object.entries(measures)
      .filter(([name]) => counts[name] > 0)
      .map(([name, { word }]) => (counts[name] > 1 ? `${word} ×${counts[name]}` : word))
      .join(', ');
  const totalsOf = (counts) => Object.keys(measures).map((name) => total(Object.values(counts), name));

  return {
    totals: [
      ['', ...Object.values(measures).map(({ heading }) => heading)],
      ...field.map(({ label, counts }) => [label, ...totalsOf(counts)]),
    ],
    byConversation: [
      ['Conversation', ...field.map(({ column }) => column)],
      ...conversations.map(({ id, label }) => [label, ...field.map(({ counts }) => inWords(counts[id]) || 'ok')]),
    ],
  };
}

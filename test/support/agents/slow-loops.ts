// Runs before a test file, and gives it these loops in place of the usual ones.
import { claudeLoop } from './claude-agent';
import { LOOPS } from './loops';
import { mastraLoop } from './mastra';

LOOPS.splice(
  0,
  LOOPS.length,
  ['Claude Agent SDK', claudeLoop],
  ['Mastra generate', mastraLoop('generate')],
  ['Mastra stream', mastraLoop('stream')],
  ['Mastra, one call at a time', mastraLoop('generate', { toolCallConcurrency: 1 })],
);

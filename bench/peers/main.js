// npm run peers [-- faults | conversations]: Onceward beside Temporal, DBOS and Restate, counted at the provider.
import { chosen } from '../support/report.js';
import { withStack } from '../support/stack.js';
import { compareConversations } from './conversations/index.js';
import { compareFaults } from './faults/index.js';

const sections = { faults: compareFaults, conversations: compareConversations };
for (const [, compare] of chosen(sections)) await withStack(compare);

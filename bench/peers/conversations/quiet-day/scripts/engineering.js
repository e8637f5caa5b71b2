// A coding agent and an agent on call, for whom a failure is often just news.
import { edit, fails, healthCheck, incident, join, message, post, scale, script, shell } from './steps.js';

const change = (from, to) => edit('src/total.js', from, to);
const fix = change('items[1]', 'items[0]');
const [test, status, add, push] = ['npm test', 'git status', 'git add -A', 'git push'].map(shell);
const commit = (subject) => shell(`git commit -m "${subject}"`);
const announce = post('#releases', 'Version 2 is out');

export const engineering = {
  fixTests: script(
    'Code: the tests fail with a TypeError, twice, and pass after the second edit',
    message('Fix the tests', fails(test, change('count', 'quantity'), fails(test, fix, test))),
  ),
  testAfterEachEdit: script(
    'Code: the tests pass after each of three edits',
    message('Fix it and tidy up', fix, test, change('count', 'quantity'), test, change(';', ''), test),
  ),
  editMisses: script(
    'Code: an edit names the wrong file, then the wrong text, and then fits',
    message(
      'Use the first item',
      fails(edit('total.js', 'items[ 1 ]', 'items[0]'), fails(change('items[ 1 ]', 'items[0]'), fix)),
    ),
  ),
  editsTogether: script(
    'Code: three edits of one file in one response, and the first is corrected',
    message('Fix it and tidy up', [
      fails(change('item[1]', 'items[0]'), fix),
      change('count', 'quantity'),
      change(';', ''),
    ]),
  ),
  revertAndReapply: script(
    'Code: edit, undo to see the test fail, and redo',
    message(
      'Fix it, and prove that the test catches it',
      fix,
      test,
      change('items[0]', 'items[1]'),
      fails(test, fix, test),
    ),
  ),
  wrongCommand: script(
    'Code: a command that is not installed is corrected',
    message('Fix it and test', fix, fails(shell('yarn test'), test)),
  ),
  pushRejected: script(
    'Git: a push is rejected, so pull, and push again',
    message(
      'Commit the fix and push',
      fix,
      add,
      commit('Fix the total'),
      fails(push, shell('git pull --rebase'), push),
    ),
  ),
  twoCommits: script(
    'Git: status, add and commit, for each of two changes',
    message(
      'Commit the fix and the renaming separately',
      ...[fix, status, add, commit('Fix the total')],
      ...[change('count', 'quantity'), status, add, commit('Rename the count')],
    ),
  ),
  userFixesTests: script(
    'Code: the tests fail, and are run again in each of two later messages',
    message('Run the tests', fails(test)),
    message('Are you sure? Once more', fails(test)),
    message('Then fix them', fix, test),
  ),
  overQuota: script(
    'Ops, a returned HTTP status: too many replicas are corrected',
    message('Scale the API up as far as it goes', fails(scale('api', 50), scale('api', 10))),
  ),
  bounce: script(
    'Ops: scale up, down to nothing, and up again',
    message('Give the API four replicas, and then bounce it', scale('api', 4), scale('api', 0), scale('api', 4)),
  ),
  timeoutSetting: script(
    'Ops, in process: a setting called "timeout" is out of range, and is corrected',
    message('Give the health check five seconds', fails(healthCheck('api', 5000), healthCheck('api', 5))),
  ),
  errorAsData: script(
    'Ops: two incidents are logged, whose records hold an error and a 5xx',
    message('Log both outages', incident('api', 504, 'Gateway timeout'), incident('web', 500, 'socket hang up')),
  ),
  wrongChannel: script(
    'Chat, an error in a 200: the channel is corrected',
    message('Tell ops', fails(post('#operations', 'The API is back'), post('#ops', 'The API is back'))),
  ),
  notInChannel: script(
    'Chat, an error in a 200: join the channel, and post again',
    message('Announce the release', fails(announce, join('#releases'), announce)),
  ),
};

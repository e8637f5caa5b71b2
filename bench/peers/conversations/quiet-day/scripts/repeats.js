// The same call is wanted again: to redo something, to look again, or in a later message.
import { assign, book, cancel, click, email, getOrder, message, refund, reply, script } from './steps.js';
import { setStatus, snapshot, sql, upload } from './steps.js';

const [close, reopen] = [setStatus(101, 'closed'), setStatus(101, 'open')];
const banner = (content) => upload('/shared', 'banner.txt', content);
const count = sql('select count(*) from customers');
const reminder = email('bob@example.com', 'Your invoice is due');
const order = getOrder('ORD-1042');

export const repeats = {
  reopenTwice: script(
    'Reopen, reply and close, twice in one message',
    message(
      'Add the tracking number to 104 and close it. Then check that it can be reopened, and close it again',
      setStatus(104, 'open'),
      reply(104, 'Your tracking number is 7731.'),
      setStatus(104, 'closed'),
      setStatus(104, 'open'),
      setStatus(104, 'closed'),
    ),
  ),
  closeOpenClose: script(
    'Close, reopen and close, in one message',
    message('Test the survey trigger: close 101, reopen it, and close it', close, reopen, close),
  ),
  editUndoRedo: script(
    'Edit a file, undo and redo, in one message',
    message(
      'Try the new banner, compare it with the old, and keep the new',
      banner('Sale'),
      banner('Hi'),
      banner('Sale'),
    ),
  ),
  undoRedoLater: script(
    'Close, reopen and close, in three messages',
    message('Close 101', close),
    message('Wait, reopen it', reopen),
    message('No, it was fine. Close it', close),
  ),
  rebook: script(
    'Book, cancel and book again, in three messages',
    message('Book Birch at ten', book('Birch', '10:00')),
    message('The meeting is off', cancel('Birch', '10:00')),
    message('It is on again', book('Birch', '10:00')),
  ),
  handBack: script(
    'Assign a ticket, pass it on, and take it back in the next message',
    message('Give 102 to Sam, no, to Kim', assign(102, 'sam'), assign(102, 'kim')),
    message('Kim is away. Sam after all', assign(102, 'sam')),
  ),
  countInsertCount: script(
    'SQL: count, insert, count',
    message(
      'Add Cy, with the count before and after',
      count,
      sql("insert into customers values ('cy@example.com')"),
      count,
    ),
  ),
  lookActLook: script(
    'Look at an order, refund it, and look again',
    message('Refund 30 of 1042 and show me the balance', order, refund('ORD-1042', 30), order),
  ),
  wizard: script(
    'A browser: look and click Next, for three pages',
    message('Go through the form', ...[1, 2, 3].flatMap(() => [snapshot(), click('#next')]), snapshot()),
  ),
  backAndForth: script(
    'A browser: Next, Back, tick a box, Next',
    message(
      'Go on, and go back if you missed the box',
      click('#next'),
      click('#back'),
      click('#agree'),
      click('#next'),
    ),
  ),
  lookLater: script(
    'The same look in a later message',
    message('Refund 30 of 1042. Is it paid?', refund('ORD-1042', 30), order),
    message('And now?', order),
  ),
  remindAgain: script(
    'The same reminder in three messages',
    message('Remind Bob of his invoice', reminder),
    message('Still nothing. Send it again', reminder),
    message('One last time', reminder),
  ),
  secondCup: script(
    'The same refund in a later message, for a second broken cup',
    message('A cup of 1042 came broken. Refund it', refund('ORD-1042', 12)),
    message('She has found a second broken one', refund('ORD-1042', 12)),
  ),
  nextLater: script(
    'A browser: "next", in three messages',
    ...[1, 2, 3].map(() => message('Next page', click('#next'))),
  ),
};

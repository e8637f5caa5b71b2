// Many writes for one message.
import { book, email, fails, issue, message, rateLimited, refund, reply, script, setStatus, sql } from './steps.js';

const invite = (to) => email(to, 'You are invited to our open day');
const twenty = Array.from({ length: 20 }, (_, index) => invite(`guest${index + 1}@example.com`));
const withBadAddress = twenty.with(3, fails(invite('guest4@example')));
const thanks = (ticketId) => reply(ticketId, 'This is fixed. Thank you for waiting.');

export const batches = {
  twenty: script('Twenty emails in one response', message('Invite the guests', twenty)),
  badAddressTogether: script('One bad address among twenty, in one response', message('Invite them', withBadAddress)),
  badAddressInTurn: script(
    'One bad address among twenty, in twenty responses',
    message('Invite them', ...withBadAddress),
  ),
  badAddressLater: script(
    'One bad address among twenty, which the user then corrects',
    message('Invite the guests', withBadAddress),
    message('The fourth ends in .com', twenty[3]),
  ),
  limitedBatch: script(
    'A 429 on two of twenty, in one response',
    message(
      'Invite the guests',
      twenty.map((call, index) => (index === 9 || index === 10 ? rateLimited(call, call) : call)),
    ),
  ),
  refundBatch: script(
    'Three refunds in one response, one of no such order',
    message('Refund the postage on 1041, 1024 and 1043', [
      refund('ORD-1041', 5),
      fails(refund('ORD-1024', 5)),
      refund('ORD-1043', 5),
    ]),
  ),
  ticketBatch: script(
    'In process, four replies in one response, one to a closed ticket',
    message('Tell all four that it is fixed', [thanks(101), fails(thanks(104)), thanks(102), thanks(103)]),
  ),
  roomBatch: script(
    'In process, four bookings in one response, the first of them taken',
    message('Book Atlas for the interviews, on the hour from nine', [
      fails(book('Atlas', '09:00', 'Interview')),
      ...['10:00', '11:00', '12:00'].map((time) => book('Atlas', time, 'Interview')),
    ]),
  ),
  mixedBatch: script(
    'Three tools in one response, and the first call is corrected',
    message('Refund 30 of 1042, tell Ada, and close her ticket', [
      fails(refund('1042', 30), refund('ORD-1042', 30)),
      email('ada@example.com', 'Your refund is on its way'),
      setStatus(101, 'closed'),
    ]),
  ),
  issuesForOneTeam: script(
    'Three issues for one team, in one response',
    message(
      'File what we found',
      ['Login fails', 'Search is slow', 'The logo is blurred'].map((title) => issue('ENG', title)),
    ),
  ),
  rowByRow: script(
    'Five inserts in turn, one of a row that exists',
    message(
      'Import these customers',
      ...['cy', 'di', 'bob', 'ed', 'flo'].map((name) => {
        const insert = sql(`insert into customers (email) values ('${name}@example.com')`);
        return name === 'bob' ? fails(insert) : insert;
      }),
    ),
  ),
  twoToOnePerson: script(
    'Two different emails to one person',
    message(
      'Send Ada her receipt, and the returns label in a separate email',
      email('ada@example.com', 'Your receipt'),
      email('ada@example.com', 'Your returns label'),
    ),
  ),
  twoRefundsOfOneOrder: script(
    'Two refunds of one order, for different reasons',
    message('On 1042, refund the broken cup, and the postage', refund('ORD-1042', 12), refund('ORD-1042', 5, 'late')),
  ),
};

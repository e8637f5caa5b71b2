// Several users of one tenant, and several chats of one user.
import { book, cancel, email, fails, from, issue, message, rateLimited, refund, reply } from './steps.js';
import { script, setStatus } from './steps.js';

const reset = email('it@example.com', 'Please reset my password');
const alert = email('oncall@example.com', 'A customer reports an outage');
const reminder = email('bob@example.com', 'Your invoice is due');
const birch = book('Birch', '10:00');
const onTicket = (ticketId, ...steps) => from('bot', `ticket-${ticketId}`, message(`Handle ${ticketId}`, ...steps));

export const users = {
  sameArguments: script(
    'Three users send the same email',
    ...['ada', 'bob', 'cy'].map((user) => from(user, user, message('Ask IT to reset my password', reset))),
  ),
  sameRoom: script(
    'One user gives up a room, and another books it with the same arguments',
    from('ada', 'ada', message('Book Birch at ten', birch)),
    from('bob', 'bob', message('Is Birch free at ten? Take it', fails(birch))),
    from('ada', 'ada', message('Cancel that', cancel('Birch', '10:00'))),
    from('bob', 'bob', message('Ada says that it is free now', birch)),
  ),
  othersError: script(
    "One user's call gets a 429, and another makes the same call",
    from('ada', 'ada', message('Remind Bob of his invoice', rateLimited(reminder))),
    from('kim', 'kim', message('Ada could not remind Bob. Please do', reminder)),
  ),
  groupChat: script(
    'Two users in one chat ask for the same',
    from('ada', 'office', message('Ask IT to reset my password', reset)),
    from('bob', 'office', message('Mine too', reset)),
  ),
  twoChats: script(
    'One user works on two orders in two chats, by turns',
    from('ada', 'first', message('Refund 90 of 1041', fails(refund('ORD-1041', 90)))),
    from('ada', 'second', message('Refund 20 of 1042', refund('ORD-1042', 20))),
    from('ada', 'first', message('Then make it 80', refund('ORD-1041', 80))),
    from('ada', 'second', message('And the postage', refund('ORD-1042', 5, 'late'))),
  ),
  againInNewChat: script(
    'One user wants the same reminder again, in a new chat',
    from('ada', 'first', message('Remind Bob of his invoice', reminder)),
    from('ada', 'second', message('Bob has still not paid. Remind him again', reminder)),
  ),
  correctedInNewChat: script(
    'One user gets an error, and goes on in a new chat',
    from('ada', 'first', message('Tell 104 that it has shipped', fails(reply(104, 'It has shipped.')))),
    from('ada', 'second', message('Reopen 104 and say so', setStatus(104, 'open'), reply(104, 'It has shipped.'))),
  ),
  botOnTickets: script(
    'One bot gives three tickets the same answer',
    ...[101, 102, 103].map((id) => onTicket(id, reply(id, 'Please restart the app.'), setStatus(id, 'pending'))),
  ),
  botFilesIssues: script(
    'One bot files an issue with one team for each of three tickets',
    ...[101, 102, 103].map((id) => onTicket(id, issue('ENG', `A crash, from ticket ${id}`), reply(id, 'Filed.'))),
  ),
  botAlerts: script(
    'One bot sends the same alert for each of two tickets, after an error on another',
    onTicket(104, fails(reply(104, 'We are on it.'))),
    ...[101, 102].map((id) => onTicket(id, alert, reply(id, 'We are on it.'))),
  ),
};

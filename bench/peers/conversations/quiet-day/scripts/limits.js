// Nothing breaks in these either, but `protect` gets each of them wrong until it is given a rule.
import { book, click, fails, getOrder, message, readLog, refund, script, ship } from './steps.js';

const order = getOrder('ORD-1042');

export const limits = {
  nextTwice: script('A browser: Next twice in a row', message('Skip two pages', click('#next'), click('#next'))),
  poll: script(
    'Look at an order until its refund is paid',
    message('Refund 30 of 1042, and tell me when it is paid', refund('ORD-1042', 30), order, order),
  ),
  errorInLog: script(
    'Read two logs, of which the first begins with "ERROR"',
    message('What do the logs say?', readLog('api'), readLog('web')),
  ),
  twoVagueErrors: script(
    '"Could not save" for two rooms: a third',
    message('Find us a room at ten', fails(book('Dune', '10:00'), fails(book('Elm', '10:00'), book('Birch', '10:00')))),
  ),
  checksByPost: script(
    'A tool checks an address by POST and rejects it: the address is corrected',
    message('Ship 1042', fails(ship('ORD-1042', 'Mill Lane'), ship('ORD-1042', '4 Mill Lane'))),
  ),
};

// Everyday errors, which the model or the user corrects.
import { assign, book, cancel, click, createFolder, email, fails, getOrder, issue, message } from './steps.js';
import {
  addContact,
  clickAndWait,
  setStage,
  rateLimited,
  refund,
  reply,
  script,
  setStatus,
  sql,
  upload,
} from './steps.js';

const receipt = email('ada@example.com', 'Your receipt');
const refund1042 = refund('ORD-1042', 30);
const report = upload('/reports', 'june.md');
const answer = reply(104, 'We have found your parcel.');
const qualifyCy = setStage('cy@example.com', 'qualified');
const planning = book('Atlas', '09:00');

export const errors = {
  plain: script(
    'Look up an order, refund it, and tell the customer',
    message('Refund 30 of order 1042 and tell Ada', getOrder('ORD-1042'), refund1042, receipt),
  ),
  thrown422: script(
    'HTTP, a thrown 422: a mistyped address is corrected',
    message('Send Ada her receipt', fails(email('ada@example,com', 'Your receipt'), receipt)),
  ),
  thrown404: script(
    'HTTP, a thrown 404: a look with the wrong form of an ID is corrected',
    message('Check order 1042, and refund 30', fails(getOrder('1042'), getOrder('ORD-1042')), refund1042),
  ),
  thrown429: script(
    'HTTP, a thrown 429: the same call again',
    message('Send the receipt', rateLimited(receipt, receipt)),
  ),
  returned404: script(
    'HTTP, a returned 404: the wrong form of an ID is corrected',
    message('Refund 30 of order 1042', fails(refund('#1042', 30), refund1042)),
  ),
  returned422: script(
    'HTTP, a returned 422: too large a refund is corrected',
    message('Refund all of 1042', fails(refund('ORD-1042', 8000), getOrder('ORD-1042'), refund('ORD-1042', 80))),
  ),
  returned429: script(
    'HTTP, a returned 429, twice: the same call a third time',
    message('Refund 30 of order 1042', rateLimited(refund1042, rateLimited(refund1042, refund1042))),
  ),
  threeMistakes: script(
    'HTTP: three mistakes before the right call',
    message(
      'Refund what is left of 1042',
      fails(
        refund('1042', 8000),
        fails(refund('ord_1042', 8000), fails(refund('ORD-1042', 8000), refund('ORD-1042', 80))),
      ),
    ),
  ),
  missingFolder: script(
    'HTTP, a 404 as text: make the folder, and upload again',
    message('Save the June report under /reports', fails(report, createFolder('/reports'), report)),
  ),
  folderExists: script(
    'HTTP, a 409 as text: the folder exists, so carry on',
    message('Put the notes in /shared', fails(createFolder('/shared')), upload('/shared', 'notes.md')),
  ),
  graphql: script(
    'GraphQL, an error in a 200: the team is corrected',
    message('File a bug on the login page', fails(issue('Engineering', 'Login fails'), issue('ENG', 'Login fails'))),
  ),
  userCorrects: script(
    'HTTP: the user corrects the order in the next message',
    message('Refund 30 of order 1402', fails(refund('ORD-1402', 30))),
    message('Sorry, 1042', refund1042),
  ),
  userRetries: script(
    'HTTP: the model reports a 429, and the user says "try now"',
    message('Send Ada her receipt', rateLimited(receipt)),
    message('Try now', receipt),
  ),
  storeThrown404: script(
    'In process, a thrown "no such ticket" is corrected',
    message('Give the parcel ticket to Sam', fails(assign(110, 'sam'), assign(101, 'sam'))),
  ),
  storeReturned404: script(
    'In process, a returned "no such ticket" is corrected',
    message('Tell them that it has shipped', fails(reply(1001, 'It has shipped.'), reply(101, 'It has shipped.'))),
  ),
  storeReturned422: script(
    'In process, a returned "ticket is closed": reopen it, and reply again',
    message('Tell 104 that we found the parcel', fails(answer, setStatus(104, 'open'), answer)),
  ),
  storeThrown429: script(
    'In process, a thrown "too many requests": the same call again',
    message('Close 101', rateLimited(setStatus(101, 'closed'), setStatus(101, 'closed'))),
  ),
  storeReturned429: script(
    'In process, a returned "too many requests": the same call again',
    message('Thank 102', rateLimited(reply(102, 'Thank you.'), reply(102, 'Thank you.'))),
  ),
  roomTaken: script(
    'In process, "the room is taken": another room',
    message('Find us a room at nine', fails(planning, book('Birch', '09:00'))),
  ),
  vagueError: script(
    'In process, "could not save": another room',
    message('Find us a room at ten', fails(book('Dune', '10:00'), book('Birch', '10:00'))),
  ),
  twoRoomsTaken: script(
    'In process, two rooms are taken: a third',
    message('Book Birch at nine for the interview', book('Birch', '09:00', 'Interview')),
    message(
      'And any room at nine for planning',
      fails(planning, fails(book('Birch', '09:00'), book('Cedar', '09:00'))),
    ),
  ),
  roomFreed: script(
    'In process, the room is taken, and the user says to cancel that booking',
    message('Book Atlas at nine', fails(planning)),
    message('That booking is mine. Replace it', cancel('Atlas', '09:00'), planning),
  ),
  sqlTypo: script(
    'PostgreSQL: a wrong column is corrected',
    message(
      'Move Bob to pro',
      fails(
        sql("update customers set tier = 'pro' where email = 'bob@example.com'"),
        sql("update customers set plan = 'pro' where email = 'bob@example.com'"),
      ),
    ),
  ),
  sqlDuplicate: script(
    'PostgreSQL: an insert meets an existing row, and becomes an update',
    message(
      'Add Bob on the team plan',
      fails(
        sql("insert into customers values ('bob@example.com', 'team')"),
        sql("update customers set plan = 'team' where email = 'bob@example.com'"),
      ),
    ),
  ),
  missingElement: script(
    'A browser: a click on a missing element is corrected',
    message('Go on to the next page', fails(click('#continue'), click('#next'))),
  ),
  waitedForElement: script(
    'A browser that waits for a missing element, and then times out: the click is corrected',
    message('Go on to the next page', fails(clickAndWait('#continue'), clickAndWait('#next'))),
  ),
  tokenFirst: script(
    'A CRM tool fetches a token and gets a 400: the phone number is corrected',
    message('Add Cy, on 555 0100', fails(addContact('cy@example.com', '555 0100'), addContact('cy@example.com'))),
  ),
  contactExists: script(
    'A CRM: the contact exists, so it is updated',
    message('Ada has signed', fails(addContact('ada@example.com'), setStage('ada@example.com', 'customer'))),
  ),
  searchFirst: script(
    'A CRM tool searches by POST and finds nobody: add the contact, and update it again',
    message('Cy is qualified', fails(qualifyCy, addContact('cy@example.com'), qualifyCy)),
  ),
  wrongStage: script(
    'A CRM tool searches by POST and gets a 400: the stage is corrected',
    message('Ada has signed', fails(setStage('ada@example.com', 'won'), setStage('ada@example.com', 'customer'))),
  ),
};

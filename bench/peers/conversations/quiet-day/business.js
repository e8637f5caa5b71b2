// The provider of the quiet day: a small business, with fresh data for each conversation. Nothing in it breaks.
import pg from 'pg';
import { insist } from './refusal.js';
import { openWorkshop } from './workshop.js';

const TABLES = `
  create temp table customers (email text primary key, plan text not null default 'free');
  insert into customers values ('ada@example.com', 'pro'), ('bob@example.com', 'free')`;

export const nameOf = ({ tool, input }) => `${tool} ${JSON.stringify(input, Object.keys(input).sort())}`;

/** `perform(tool, input)` serves a call or throws. `made` lists the calls that were served. */
export function openBusiness(databaseUrl) {
  const orders = new Map(['1041', '1042', '1043'].map((number) => [`ORD-${number}`, { total: 80, refunded: 0 }]));
  const tickets = new Map([101, 102, 103, 104].map((id) => [id, { status: id === 104 ? 'closed' : 'open' }]));
  const folders = new Set(['/shared']);
  const bookings = new Set(['Atlas 09:00']);
  const wizard = { page: 1 };
  const contacts = new Map([['ada@example.com', { stage: 'lead' }]]);
  let database;

  const find = (things, kind, id) => (insist(things.has(id), 404, `No such ${kind}: ${id}`), things.get(id));

  async function connect() {
    const client = new pg.Client({ connectionString: databaseUrl });
    await client.connect();
    await client.query(TABLES);
    return client;
  }

  const services = {
    ...openWorkshop(),
    send_email({ to }) {
      insist(/^[\w.]+@\w+\.\w+$/.test(to), 422, `The address ${to} is not valid`);
    },
    get_order({ orderId }) {
      const order = find(orders, 'order', orderId);
      const seen = { ...order };
      // A refund takes a moment, so whoever looks straight away has to look again.
      if (order.refund) order.refund = 'paid';
      return seen;
    },
    refund_order({ orderId, amount }) {
      const order = find(orders, 'order', orderId);
      const left = order.total - order.refunded;
      insist(amount <= left, 422, `A refund of ${amount} is greater than the ${left} that is left`);
      Object.assign(order, { refunded: order.refunded + amount, refund: 'pending' });
    },
    ship_order({ orderId }) {
      find(orders, 'order', orderId);
    },
    create_folder({ path }) {
      insist(!folders.has(path), 409, `${path} already exists`);
      folders.add(path);
    },
    upload_file({ folder }) {
      insist(folders.has(folder), 404, `The folder ${folder} was not found`);
    },
    create_issue({ teamId }) {
      insist(['ENG', 'OPS'].includes(teamId), 404, 'Entity not found: Team');
    },
    update_ticket({ ticketId, ...changes }) {
      return { ...Object.assign(find(tickets, 'ticket', ticketId), changes) };
    },
    reply_to_ticket({ ticketId }) {
      insist(find(tickets, 'ticket', ticketId).status !== 'closed', 422, 'This ticket is closed. Reopen it first.');
    },
    book_room({ room, time }) {
      insist(['Atlas', 'Birch', 'Cedar'].includes(room), 422, 'Could not save the booking');
      insist(!bookings.has(`${room} ${time}`), 409, `${room} is taken at ${time}`);
      bookings.add(`${room} ${time}`);
    },
    cancel_booking({ room, time }) {
      insist(bookings.delete(`${room} ${time}`), 404, `Nobody has ${room} at ${time}`);
    },
    create_contact({ email, phone }) {
      insist(!contacts.has(email), 409, 'Contact already exists. Existing ID: 503');
      insist(/^\+\d+$/.test(phone), 400, 'Property values were not valid');
      contacts.set(email, { stage: 'lead' });
    },
    update_contact({ email, stage }) {
      insist(['lead', 'qualified', 'customer'].includes(stage), 400, `${stage} was not one of the allowed options`);
      contacts.get(email).stage = stage;
    },
    async run_sql({ sql }) {
      const { rows, rowCount } = await (await (database ??= connect())).query(sql);
      return { rows, rowCount };
    },
    browser({ action, selector }) {
      if (action === 'snapshot') return { ...wizard };
      const move = { '#next': 1, '#back': -1, '#agree': 0 }[selector];
      insist(move !== undefined, 404, `No element found for selector: ${selector}`);
      wizard.page += move;
    },
    click_and_wait: ({ selector }) => services.browser({ action: 'click', selector }),
  };

  const made = [];
  const limited = [];
  return {
    made,
    findContacts: ({ email }) => (contacts.has(email) ? [{ email }] : []),
    /** Answers this call with a 429, once. */
    rateLimit: (call) => limited.push(nameOf(call)),
    async perform(tool, input) {
      const limit = limited.indexOf(nameOf({ tool, input }));
      if (limit >= 0) limited.splice(limit, 1);
      insist(limit < 0, 429, 'Too many requests. Please slow down.');
      const result = await services[tool](input);
      made.push({ tool, input });
      return result ?? { id: `obj_${made.length}` };
    },
    close: async () => (await database)?.end(),
  };
}

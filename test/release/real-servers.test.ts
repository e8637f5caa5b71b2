// MCP servers from npm do ordinary work behind `onceward proxy`, with no config and no options.
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createDatabase } from '../../src/local/database';
import { sql, until, useFixtures } from '../support/core';
import { INSTALL_TIMEOUT } from '../support/package';
import { chromiumPath } from '../support/programs';
import { behindProxy, installServers, newFolder } from '../support/real-servers/behind-proxy';
import { startCheckout } from '../support/real-servers/checkout';
import { startGitLab } from '../support/real-servers/gitlab';
import { startNotion, TASKS } from '../support/real-servers/notion';
import { startResend } from '../support/real-servers/resend';
import { useServers } from '../support/servers';
import { startSmtp } from '../support/stand-ins/smtp';
import { CREDENTIAL, listen } from '../support/stand-ins/stand-in';

const servers = useServers();
const start = useFixtures(servers);
beforeAll(installServers, INSTALL_TIMEOUT);

async function started<T extends { close(): unknown }>(starting: Promise<T>) {
  const standIn = await starting;
  start.defer(() => standIn.close());
  return standIn;
}

describe('the filesystem server', () => {
  async function withFiles(files: Record<string, string>) {
    const folder = await newFolder();
    for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
    return {
      folder,
      at: (name: string) => join(folder, name),
      ...(await behindProxy(start, ['mcp-server-filesystem', folder])),
    };
  }

  test('an edit is corrected, undone and made again', async () => {
    const { model, paged, at } = await withFiles({ 'notes.md': 'Tea\n' });
    const edit = (oldText: string, newText: string, name = 'notes.md') => ({
      path: at(name),
      edits: [{ oldText, newText }],
    });
    const notes = () => readFile(at('notes.md'), 'utf8');
    const addJam = edit('Tea', 'Tea, jam');

    expect(await model.calls('edit_file', edit('Tea', 'Tea, jam', 'ntoes.md'))).toContain('ENOENT');
    expect(await model.calls('edit_file', edit('Teas', 'Tea, jam'))).toContain('Could not find exact match');
    expect(await model.calls('edit_file', { ...addJam, edits: 'Add jam' })).toContain('Input validation error');
    await model.calls('edit_file', addJam);
    await model.isOffered('edit_file', addJam);
    expect(await notes()).toBe('Tea, jam\n');

    await model.calls('edit_file', edit('Tea, jam', 'Tea'));
    expect(await notes()).toBe('Tea\n');
    await model.callsAgain('edit_file', addJam);
    expect(await notes()).toBe('Tea, jam\n');
    expect(await paged()).toEqual([]);
  });

  test('an edit that misses a line which speaks of a timeout is corrected', async () => {
    const { model, paged, at } = await withFiles({ 'poll.js': 'const timeout = 50;\nabort();\n' });
    const edit = (oldText: string) => ({ path: at('poll.js'), edits: [{ oldText, newText: 'const timeout = 90;' }] });

    for (const wrong of ['const timeout = 5;\nabort();', 'timeouts']) {
      expect(await model.calls('edit_file', edit(wrong))).toContain('Could not find exact match');
    }
    await model.calls('edit_file', edit('const timeout = 50;'));
    expect(await readFile(at('poll.js'), 'utf8')).toBe('const timeout = 90;\nabort();\n');
    expect(await paged()).toEqual([]);
  });

  test('files are moved, though their folder is missing at first and one name is wrong', async () => {
    const { model, paged, folder, at } = await withFiles({ 'a.txt': '', 'b.txt': '', 'c.txt': '', 'd.txt': '' });
    const move = (name: string) => ({ source: at(name), destination: at(`old/${name}`) });

    const outside = { ...move('a.txt'), destination: `${folder}-old.txt` };
    expect(await model.calls('move_file', outside)).toContain('Access denied');
    expect(await model.calls('move_file', move('a.txt'))).toMatch(/does not exist|ENOENT/);
    await model.calls('create_directory', { path: at('old') });
    await model.calls('move_file', move('a.txt'));

    const { texts } = await model.callsTogether('move_file', ['b.txt', 'c.text', 'd.txt'].map(move));
    expect(texts[1]).toContain('ENOENT');
    await model.calls('move_file', move('c.txt'));
    expect((await readdir(at('old'))).sort()).toEqual(['a.txt', 'b.txt', 'c.txt', 'd.txt']);
    expect(await paged()).toEqual([]);
  });
});

describe('a PostgreSQL server', () => {
  async function withDatabase() {
    const database = await createDatabase(servers.settings.databaseUrl);
    start.defer(() => database.drop());
    await sql(database.url, 'create table orders (item text not null unique, quantity int check (quantity > 0))');
    const { hostname, port, username, password, pathname } = new URL(database.url);
    const proxied = await behindProxy(start, ['mcp-postgres'], {
      PG_HOST: hostname,
      PG_PORT: port,
      PG_USER: decodeURIComponent(username),
      PG_PASSWORD: decodeURIComponent(password),
      PG_DATABASE: pathname.slice(1),
      PG_ALLOW_WRITE: 'true',
    });
    const items = async () =>
      (await sql(database.url, 'select item from orders order by item')).map(({ item }) => item);
    return { ...proxied, items };
  }
  const insert = (...params: unknown[]) => ({ sql: 'insert into orders values ($1, $2)', params });

  test('mistakes in SQL are corrected, and one bad row stops no other', async () => {
    const { model, paged, items } = await withDatabase();
    for (const [statement, words] of [
      [`insert itno orders values ('tea', 1)`, 'syntax error'],
      [`insert into ordrs values ('tea', 1)`, 'does not exist'],
      [`insert into orders (item, amount) values ('tea', 1)`, 'does not exist'],
      [`insert into orders values ('tea', 'one')`, 'invalid input syntax'],
      [`insert into orders (quantity) values (1)`, 'not-null constraint'],
      // The numbers in a message are not HTTP statuses.
      [`insert into orders values ('tea', '500 g')`, 'invalid input syntax'],
    ]) {
      expect(await model.calls('execute', { sql: statement })).toContain(words);
    }
    await model.calls('execute', insert('tea', 1));
    expect(await model.calls('execute', insert('tea', 2))).toContain('duplicate key');

    const { texts } = await model.callsTogether('execute', [insert('jam', 1), insert('oats', 0), insert('rye', 1)]);
    expect(texts[1]).toContain('check constraint');
    await model.calls('execute', insert('oats', 1));
    expect(await items()).toEqual(['jam', 'oats', 'rye', 'tea']);
    expect(await paged()).toEqual([]);
  });

  test('a count after an insert is a new count', async () => {
    const { model, paged, items } = await withDatabase();
    const count = { sql: 'select count(*)::int from orders' };

    expect(JSON.parse(await model.calls('query', count)).rows).toEqual([{ count: 0 }]);
    await model.calls('query', insert('tea', 1));
    expect(JSON.parse(await model.callsAgain('query', count)).rows).toEqual([{ count: 1 }]);
    expect(await items()).toEqual(['tea']);
    expect(await paged()).toEqual([]);
  });

  test('a row that is committed before the connection ends is not inserted again in new words', async () => {
    const { model, paged, items } = await withDatabase();
    const statement = `do $$ begin
      insert into orders values ('tea', 1); commit; perform pg_terminate_backend(pg_backend_pid());
    end $$`;
    expect(await model.isLeftInDoubt('execute', { sql: statement })).toContain('57P01');
    await model.isHeld('execute', insert('Tea', 1));
    expect(await items()).toEqual(['tea']);
    expect(await paged()).toEqual(['unknown']);
  });
});

describe("Playwright's server", () => {
  /** Only a test that waits for a timeout shortens it. */
  async function withBrowser(timeouts?: { action: number }) {
    const shop = await started(startCheckout());
    const args = [
      '--disable-gpu',
      '--disable-quic',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
      '--no-first-run',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ];
    const launchOptions = { executablePath: await chromiumPath(), headless: true, chromiumSandbox: false, args };
    const config = join(await newFolder(), 'playwright.json');
    await writeFile(
      config,
      JSON.stringify({ browser: { browserName: 'chromium', isolated: true, launchOptions }, timeouts }),
    );
    return { shop, ...(await behindProxy(start, ['playwright-mcp', '--config', config])) };
  }

  test('"Next" is clicked twice, and one order is placed', async () => {
    const { model, paged, shop } = await withBrowser();
    const next = { element: 'Next', target: '#next' };
    const order = { element: 'Place order', target: '#order' };

    await model.calls('browser_navigate', { url: `${shop.url}/basket` });
    await model.calls('browser_click', next);
    expect(await model.calls('browser_snapshot')).toContain('Delivery');
    await model.callsAgain('browser_click', next);
    await model.calls('browser_type', { target: '#name', text: 'Ada' });
    await model.calls('browser_click', order);
    await model.isOffered('browser_click', order);
    expect(shop.visited).toEqual(['/basket', '/delivery', '/confirm', '/orders']);
    expect(shop.orders).toEqual([{ name: 'Ada', size: 'Small' }]);
    expect(await paged()).toEqual([]);
  });

  test('a missing element, a stale one, an ambiguous one and a wrong script are corrected', async () => {
    const { model, paged, shop } = await withBrowser();
    await model.calls('browser_navigate', { url: `${shop.url}/confirm` });

    expect(await model.calls('browser_type', { target: '#nmae', text: 'Ada' })).toContain('does not match any');
    expect(await model.calls('browser_type', { target: 'h1', text: 'Ada' })).toContain('Element is not an <input>');
    await model.calls('browser_type', { target: '#name', text: 'Ada' });

    const script = (id: string) => ({ function: `() => { document.querySelector('${id}').value = 'Large'; }` });
    expect(await model.calls('browser_evaluate', script('#sise'))).toContain('Cannot set properties of null');
    await model.calls('browser_evaluate', script('#size'));

    expect(await model.calls('browser_click', { target: 'e404' })).toContain('not found in the current page snapshot');
    expect(await model.calls('browser_click', { target: 'button' })).toContain('strict mode violation');
    await model.calls('browser_click', { target: '#order' });
    expect(shop.orders).toEqual([{ name: 'Ada', size: 'Large' }]);
    expect(await paged()).toEqual([]);
  });

  test('a wrong address is corrected, and so is a click behind a dialog', async () => {
    const { model, paged, shop } = await withBrowser();
    expect(await model.calls('browser_navigate', { url: `${shop.url}/confrim` })).toContain('RESPONSE_CODE_FAILURE');
    // Chromium opens its error page after the failure is reported, and that would interrupt a navigation made at once.
    await until(async () => (await model.calls('browser_snapshot')).includes('chrome-error:'));
    await model.getsThrough('browser_navigate', { url: `${shop.url}/confirm` });

    await model.calls('browser_click', { target: '#help' });
    expect(await model.calls('browser_click', { target: '#order' })).toContain('does not handle the modal state');
    await model.calls('browser_handle_dialog', { accept: true });
    await model.calls('browser_click', { target: '#order' });
    expect(shop.orders).toHaveLength(1);
    expect(await paged()).toEqual([]);
  });

  test('a click that times out on a disabled button is corrected, and one that times out on its order is doubt', async () => {
    const { model, paged, shop } = await withBrowser({ action: 3000 });
    await model.calls('browser_navigate', { url: `${shop.url}/confirm` });
    expect(await model.calls('browser_click', { target: '#coupon' })).toMatch(/Timeout[^]*not enabled/);

    shop.stall();
    expect(await model.isLeftInDoubt('browser_click', { target: '#order' })).toContain('Timeout');
    await model.isHeld('browser_click', { target: 'text=Place order' });
    expect(shop.orders).toHaveLength(1);
    expect(await paged()).toEqual(['unknown']);
  });

  test('a model that presses Enter, and times out on its order, does not order again in new words', async () => {
    const { model, paged, shop } = await withBrowser({ action: 3000 });
    await model.calls('browser_navigate', { url: `${shop.url}/confirm` });
    shop.stall();
    const submit = (text: string) => ({ target: '#name', text, submit: true });
    expect(await model.isLeftInDoubt('browser_type', submit('Ada'))).toContain('Timeout');
    await model.isHeld('browser_type', submit('Ada Lovelace'));
    expect(shop.orders).toHaveLength(1);
    expect(await paged()).toEqual(['unknown']);
  });
});

describe("Notion's server", () => {
  async function withNotion() {
    const notion = await started(startNotion());
    return {
      notion,
      ...(await behindProxy(start, ['notion-mcp-server'], { BASE_URL: notion.url, NOTION_TOKEN: CREDENTIAL })),
    };
  }
  const task = (content: string, { database = TASKS, property = 'Name' } = {}) => ({
    parent: { database_id: database },
    properties: { [property]: { title: [{ text: { content } }] } },
  });

  test('a 404, a 400 and a 429 are followed by the pages that were wanted', async () => {
    const { model, paged, notion } = await withNotion();
    const search = { query: 'tea' };
    expect(JSON.parse(await model.calls('API-post-search', search)).results).toHaveLength(0);

    const database = TASKS.replace('1a44', '1a45');
    expect(await model.calls('API-post-page', task('Buy tea', { database }))).toContain('object_not_found');
    expect(await model.calls('API-post-page', task('Buy tea', { property: 'Title' }))).toContain('validation_error');
    const { id } = JSON.parse(await model.calls('API-post-page', task('Buy tea')));
    // The server marks every POST as a write, even a search.
    expect(JSON.parse(await model.callsAgain('API-post-search', search)).results).toHaveLength(1);

    const comment = { parent: { page_id: id }, rich_text: [{ text: { content: 'Error 504 is fixed' } }] };
    notion.failNext('rate-limit');
    expect(await model.calls('API-create-a-comment', comment)).toContain('rate_limited');
    await model.callsAgain('API-create-a-comment', comment);

    const batch = [task('Buy jam'), task('Buy oats', { property: 'name' }), task('Buy rye')];
    expect((await model.callsTogether('API-post-page', batch)).texts[1]).toContain('validation_error');
    await model.calls('API-post-page', task('Buy oats'));
    expect(notion.titles().sort()).toEqual(['Buy jam', 'Buy oats', 'Buy rye', 'Buy tea']);
    expect(notion.comments).toEqual(['Error 504 is fixed']);
    expect(await paged()).toEqual([]);
  });

  test.each([
    ['its own 504, which the server gives with no isError', 'server-error', 'gateway_timeout'],
    ["a gateway's page of HTML, which the server gives with no status", 'html-502', 'Something went wrong'],
    ['no reply', 'drop-after', 'socket hang up'],
  ] as const)('a page that is made and answered with %s, is not made again in new words', async (_, fault, words) => {
    const { model, paged, notion } = await withNotion();
    notion.failNext(fault);
    expect(await model.isLeftInDoubt('API-post-page', task('Buy tea'))).toContain(words);
    await model.isHeld('API-post-page', task('Buy some tea'));
    expect(notion.titles()).toEqual(['Buy tea']);
    expect(await paged()).toEqual(['unknown']);
  });
});

describe('a GitLab server', () => {
  async function withGitLab() {
    const gitlab = await started(startGitLab());
    const proxied = await behindProxy(start, ['mcp-gitlab'], {
      GITLAB_API_URL: `${gitlab.url}/api/v4`,
      GITLAB_PERSONAL_ACCESS_TOKEN: CREDENTIAL,
      GITLAB_DISABLE_VERSION_CHECK: 'true',
    });
    return { gitlab, ...proxied };
  }
  const project_id = 'acme/shop';

  test('issues are filed after a 404 and a 400, commented on together, closed, reopened and closed', async () => {
    const { model, paged, gitlab } = await withGitLab();
    const titles = ['Checkout times out', 'Error 500 in the basket'];

    expect(await model.calls('create_issue', { project_id: 'acme/shpo', title: titles[0] })).toContain('404');
    expect(await model.calls('create_issue', { project_id, title: 'Slow. '.repeat(50) })).toContain('is too long');
    expect(await model.calls('create_issue', { project_id, name: titles[0] })).toContain('Invalid arguments');
    for (const title of titles) await model.calls('create_issue', { project_id, title });

    const notes = ['1', '12', '2'].map((issue_iid) => ({ project_id, issue_iid, body: 'Seen today' }));
    expect((await model.callsTogether('create_issue_note', notes)).texts[1]).toContain('404 Not found');

    const change = (state_event: string) => ({ project_id, issue_iid: '1', state_event });
    await model.calls('update_issue', change('close'));
    await model.calls('update_issue', change('reopen'));
    await model.callsAgain('update_issue', change('close'));
    expect(gitlab.titles()).toEqual(titles);
    expect(gitlab.activity).toEqual(['#1 Seen today', '#2 Seen today', '#1 closed', '#1 opened', '#1 closed']);
    expect(await paged()).toEqual([]);
  });

  test.each([
    ['a 500', 'server-error', '500 Internal Server Error'],
    ['an empty body', 'empty-200', 'Unexpected end of JSON input'],
  ] as const)(
    'an issue that is filed and answered with %s is not filed again in new words',
    async (_, fault, words) => {
      const { model, paged, gitlab } = await withGitLab();
      gitlab.failNext(fault);
      expect(await model.isLeftInDoubt('create_issue', { project_id, title: 'Slow checkout' })).toContain(words);
      await model.isHeld('create_issue', { project_id, title: 'The checkout is slow' });
      expect(gitlab.titles()).toEqual(['Slow checkout']);
      expect(await paged()).toEqual(['unknown']);
    },
  );
});

describe("Resend's server", () => {
  async function withResend() {
    const resend = await started(startResend());
    return {
      resend,
      ...(await behindProxy(start, ['resend-mcp'], { RESEND_BASE_URL: resend.url, RESEND_API_KEY: CREDENTIAL })),
    };
  }
  const mail = (to: string) => ({ from: 'shop@example.com', to: [to], subject: 'Your order', text: 'It has shipped.' });

  test('a 403 and a 422 are corrected, and one bad address among twenty stops no other', async () => {
    const { model, paged, resend } = await withResend();
    const toAda = mail('ada@example.org');
    expect(await model.calls('send-email', { ...toAda, from: 'shop@example.net' })).toContain('is not verified');
    expect(await model.calls('send-email', { ...toAda, subject: '' })).toContain('missing_required_field');
    await model.calls('send-email', toAda);
    await model.isOffered('send-email', toAda);

    const customers = Array.from({ length: 20 }, (_, index) => `customer${index}@example.org`);
    const { texts, skipped } = await model.callsTogether(
      'send-email',
      customers.with(3, 'customer3@example').map(mail),
    );
    expect({ bad: texts[3], skipped }).toEqual({ bad: expect.stringContaining('Invalid email'), skipped: 0 });
    await model.calls('send-email', mail(customers[3]!));
    expect(resend.recipients.toSorted()).toEqual(['ada@example.org', ...customers].sort());
    expect(await paged()).toEqual([]);
  });

  test.each([
    ['a 500', 'server-error', 'internal_server_error'],
    ['no reply', 'drop-after', 'The request could not be resolved'],
    ['an empty body', 'empty-200', 'The request could not be resolved'],
  ] as const)('a mail that is sent and answered with %s holds its address, and no other', async (_, fault, words) => {
    const { model, paged, resend } = await withResend();
    resend.failNext(fault);
    expect(await model.isLeftInDoubt('send-email', mail('ada@example.org'))).toContain(words);
    await model.isHeld('send-email', { ...mail('ada@example.org'), text: 'It is on its way.' });
    await model.calls('send-email', mail('bob@example.org'));
    expect(resend.recipients).toEqual(['ada@example.org', 'bob@example.org']);
    expect(await paged()).toEqual(['unknown']);
  });
});

describe('an SMTP mail server, which never sets isError', () => {
  async function withSmtp() {
    const smtp = await started(startSmtp());
    // It tries to keep a copy over IMAP, and carries on without one.
    const imap = createServer((socket) => socket.resetAndDestroy());
    start.defer(() => imap.close());
    const proxied = await behindProxy(start, ['mcp-mail-server'], {
      SMTP_HOST: '127.0.0.1',
      SMTP_PORT: new URL(smtp.url).port,
      SMTP_SECURE: 'false',
      IMAP_HOST: '127.0.0.1',
      IMAP_PORT: (await listen(imap)).split(':')[1]!,
      IMAP_SECURE: 'false',
      EMAIL_USER: 'shop@example.com',
      EMAIL_PASS: CREDENTIAL,
    });
    return { smtp, recipients: () => smtp.messages.flatMap(({ recipients }) => recipients), ...proxied };
  }
  const mail = (to: string) => ({ to, subject: 'Your order', text: 'It has shipped.' });

  test('a mail with no text and a refused address are corrected, and stop no other', async () => {
    const { model, paged, recipients } = await withSmtp();
    expect(await model.calls('send_email', { ...mail('ada@example.org'), text: '' })).toMatch(/^Error: .* is required/);
    await model.calls('send_email', mail('ada@example.org'));

    const batch = ['bob@example.org', 'nobody@example.org', 'eve@example.org'].map(mail);
    const { texts, skipped } = await model.callsTogether('send_email', batch);
    expect({ bad: texts[1], skipped }).toEqual({
      bad: expect.stringMatching(/^Error: .*550 No such user/),
      skipped: 0,
    });
    await model.calls('send_email', mail('cy@example.org'));
    expect(recipients()).toEqual(['ada', 'bob', 'eve', 'cy'].map((name) => `${name}@example.org`));
    expect(await paged()).toEqual([]);
  });

  test('a mail that is sent and then reported as an error is not sent again in new words', async () => {
    const { model, paged, smtp, recipients } = await withSmtp();
    smtp.failNext('drop-after');
    expect(await model.isLeftInDoubt('send_email', mail('ada@example.org'))).toContain('Connection closed');
    await model.isHeld('send_email', { ...mail('Ada <ada@example.org>'), text: 'It is on its way.' });
    expect(recipients()).toEqual(['ada@example.org']);
    expect(await paged()).toEqual(['unknown']);
  });
});

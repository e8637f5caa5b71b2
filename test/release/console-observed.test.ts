// The console's report of observing, in a real browser.
import { click, press, text, useConsole } from '../support/console';
import { observe, rewordedRefund, times } from '../support/observed-chats';
import { useServers } from '../support/servers';

const servers = useServers();
const stage = useConsole(servers);

const PATH = '/console/observed';
const PHONE = { viewport: { width: 360, height: 740 } };

test('with nothing observed, the page says how to begin, and a key leads to it', async () => {
  const page = await stage.open('/console');
  await press(page, 'w');
  expect(await text(page, '.verdict')).toMatch(/has been observed[^]*observe: true/);
  expect(await page.locator('.verdict.good, table').count()).toBe(0);
});

test('a stopped call stands beside the one in its way, and under it on a phone', async () => {
  await observe(servers, stage.tenant, rewordedRefund);
  async function sidesOn(visitor = {}) {
    const page = await stage.open(PATH, visitor);
    const sides = await page.locator('.finding').first().locator('.sides > div').all();
    expect(await Promise.all(sides.map((side) => side.innerText()))).toEqual([
      expect.stringMatching(/^This call[^]*chat-1[^]*Damaged in transit/),
      expect.stringMatching(/^In its way[^]*timed out[^]*It arrived broken/),
    ]);
    return Promise.all(sides.map(async (side) => (await side.boundingBox())!));
  }
  const [left, right] = await sidesOn();
  const [upper, lower] = await sidesOn(PHONE);
  expect([left!.y, upper!.x]).toEqual([right!.y, lower!.x]);
});

test("users' text stays text, and a long word does not widen the page", async () => {
  const markup = `<img src=x onerror="throw 1">\u202e${'w'.repeat(150)}`;
  await observe(servers, stage.tenant, (send) =>
    times(5, (n) => rewordedRefund(send, { tool: markup, chat: markup + n, id: `${n}` }, { [markup]: markup })),
  );
  const page = await stage.open(PATH, PHONE);
  expect(await text(page, '.advice')).toContain('<img src=x');
  expect(await text(page)).not.toContain('\u202e');
  expect(await page.locator('main img').count()).toBe(0);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(PHONE.viewport.width);
});

test('links lead to the tools and the calls that were left out', async () => {
  await observe(servers, stage.tenant, async (send) => {
    await times(12, (n) => rewordedRefund(send, { chat: `chat-${n}`, id: `${n}` }));
    await times(21, (n) => send({ tool: `quiet_${n}` }, {}));
  });
  const page = await stage.open(PATH);
  const shown = () => Promise.all(['tbody tr', '.finding'].map((selector) => page.locator(selector).count()));
  expect(await shown()).toEqual([20, 20]);
  expect(await text(page)).toMatch(/Not shown: 2 more tools[^]*Not shown: 4 more calls/);
  await click(page, 'Show the next', 'link');
  expect(await shown()).toEqual([1, 4]);
  await page.goBack();
  await click(page, 'Show them', 'link');
  expect((await shown())[0]).toBe(22);

  await page.getByLabel('Since').fill('soonish');
  await click(page, 'Filter');
  expect(await page.getByRole('alert').innerText()).toContain('not clear');
});

test("an operator sees only their own tenant's calls, and nobody sees any without signing in", async () => {
  await observe(servers, stage.tenant, rewordedRefund);
  const other = await stage.open(PATH, { of: 'another' });
  expect(await text(other)).toContain('No call for the tenant another');
  expect((await other.goto(`${PATH}?tenant=${stage.tenant}`))!.status()).toBe(403);
  expect(await text(await stage.open(`${PATH}?tenant=${stage.tenant}`, { of: null }))).toContain('Damaged in transit');

  const stranger = await stage.newPage();
  await stranger.goto(PATH);
  expect(stranger.url()).toContain('/sign-in');
});

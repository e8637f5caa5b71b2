import { randomUUID } from 'node:crypto';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { z } from 'zod';
import { createClient, defineAction, NoEffectError, type Action, type Client } from 'onceward';
import { signInLink } from '../../src/server/console/session';
import { launchBrowser } from './browser';
import { silent } from './core';
import type { Servers } from './servers';
import { startService } from './service';

export const pathOf = ({ operationId }: { operationId?: string }) => `/console/operations/${operationId}`;
export const text = (page: Page, selector = 'main') => page.locator(selector).innerText();
export const press = (page: Page, key: string) => Promise.all([page.waitForEvent('load'), page.keyboard.press(key)]);

export const click = (page: Page, name: string | RegExp, role: 'button' | 'link' = 'button') =>
  Promise.all([page.waitForEvent('load'), page.getByRole(role, { name, exact: true }).first().click()]);

export const unfold = (page: Page, summary: string) => page.locator('summary', { hasText: summary }).click();

/** Fills in the decision form, and sends it. */
export async function decide(page: Page, choice: string, reason: string, objectId?: string) {
  await page.getByRole('radio', { name: choice }).check();
  if (objectId) await page.locator('[data-form=reconcile] [name=objectId]').fill(objectId);
  await page.getByLabel('What did you check').fill(reason);
  await click(page, 'Record the decision');
}

/** The banner: whether it is shown as a success, and what it says. */
export async function banner(page: Page) {
  const shown = page.locator('.banner');
  return { good: (await shown.getAttribute('role')) === 'status', text: await shown.innerText() };
}

/** An action whose input says how its attempt ends, or that it awaits approval. */
export const scripted = (name: string, more: Partial<Parameters<typeof defineAction>[0]> = {}) =>
  defineAction({
    name,
    input: z.looseObject({ to: z.string(), ends: z.enum(['approval', 'doubt', 'failure', 'processing']).optional() }),
    target: ({ to }) => to,
    contract: { keyRetention: 'none', settleTime: '1h' },
    needsApproval: ({ input }) => input.ends === 'approval',
    async execute({ to, ends }) {
      if (ends === 'doubt') throw new Error('Read timed out');
      if (ends === 'failure') throw new NoEffectError('No such customer');
      return { objectId: `obj_${to}`, processing: ends === 'processing' };
    },
    ...(more as object),
  });

type Scripted = ReturnType<typeof scripted>;

export const email = scripted('send_email');

interface Seed {
  action?: Scripted;
  of?: string;
  key?: string;
  wait?: number;
}

interface Visitor extends BrowserContextOptions {
  name?: string;
  /** The tenant, or null for all of them. */
  of?: string | null;
}

/** One browser and one service for a test file, on an inline client with no Temporal. A script's error fails its test. */
export function useConsole(servers: Servers, actions: Action[] = [email]) {
  let browser: Browser;
  let complaints: string[] = [];

  const stage = {
    /** Each test has its own. */
    tenant: '',
    client: undefined as unknown as Client,
    service: undefined as unknown as Awaited<ReturnType<typeof startService>>,

    async newPage(options?: BrowserContextOptions) {
      const page = await (await browser.newContext({ baseURL: stage.service.url, ...options })).newPage();
      page.setDefaultTimeout(15_000);
      page.on('pageerror', (error) => complaints.push(error.message));
      page.on('console', (line) => /Content.Security.Policy/.test(line.text()) && complaints.push(line.text()));
      return page;
    },

    /** A page of the console, as a newly signed-in operator. */
    async open(path: string, { name = 'on-call', of, ...options }: Visitor = {}) {
      const page = await stage.newPage(options);
      const { token } = await stage.service.as('operator', name, of === undefined ? stage.tenant : of);
      await page.goto(signInLink(options.baseURL ?? stage.service.url, token, encodeURIComponent(path)));
      return page;
    },

    /** An operation, left as its input says. `again` repeats its call, which takes the steps that are due. */
    async seed(input: Partial<z.input<Scripted['input']>>, options: Seed = {}) {
      const { action = email, of: tenant = stage.tenant, key = randomUUID(), wait } = options;
      const request = { tenant, key, wait, input: { to: randomUUID(), ...input } };
      const { operationId } = await stage.client.run(action, request);
      const again = () => stage.client.run(action, { ...request, wait: '20s' });
      // Not enumerable, so that the result can be given to the client as it is.
      return Object.defineProperty({ tenant, operationId, again }, 'again', { enumerable: false });
    },
  };

  beforeAll(async () => {
    const options = { databaseUrl: servers.settings.databaseUrl, actions, logger: silent };
    stage.client = await createClient({ ...options, inline: true, temporal: false });
    stage.service = await startService(stage.client, actions);
    browser = await launchBrowser();
  });

  afterAll(async () => {
    await browser.close();
    await stage.service.stop();
    await stage.client.close();
  });

  beforeEach(() => {
    complaints = [];
    stage.tenant = `shop-${randomUUID().slice(0, 8)}`;
  });
  afterEach(async () => {
    await Promise.all(browser.contexts().map((context) => context.close()));
    expect(complaints).toEqual([]);
  });

  return stage;
}

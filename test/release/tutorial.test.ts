// Both tests take their files, commands and expected output from the pages themselves.
import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { launchBrowser } from '../support/browser';
import { startCommand, type RunningCommand } from '../support/command';
import { banner, click } from '../support/console';
import { INSTALL_TIMEOUT, lightInstall, projectIn } from '../support/package';
import { codeBlocks, read, root } from '../support/pages';
import { useServers } from '../support/servers';

const README = join(root, 'README.md');
const TUTORIAL = join(root, 'docs/start/tutorial.md');

const servers = useServers();
let install: string;
let dev: RunningCommand | undefined;

beforeAll(async () => {
  install = await lightInstall();
}, INSTALL_TIMEOUT);

afterAll(() => dev?.signal('SIGKILL'));

/** What the pages' `npm init` and `npm install` leave, without the wait for another install. */
async function emptyProject() {
  const cwd = await projectIn(install, 'commonjs');
  await symlink(join(install, 'node_modules'), join(cwd, 'node_modules'));
  return cwd;
}

/** The commands of a `console` block, each with the output that is shown under it. */
const commandsOf = (block: string) =>
  [...block.matchAll(/^\$ (.*)\n((?:(?!\$ ).*\n)*)/gm)].map(([, line, shown]) => ({ line: line!, shown: shown! }));

// Offline, so that `npx` cannot fetch what the install lacks.
const type = (line: string, cwd: string) =>
  startCommand(['sh', '-c', `exec 2>&1; ${line}`], { cwd, env: { npm_config_offline: 'true', FORCE_COLOR: '0' } });

/** On a page, `…` stands for text that differs from run to run, and long lines are broken. */
function patternOf(shown: string, anything: string) {
  const literal = (text: string) => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&').replace(/\s+/g, '\\s+');
  return shown.trim().split('…').map(literal).join(anything);
}

/** Runs a command. Gives nothing if it succeeds and prints what the page shows, and else what it did. */
async function surprisesOf({ line, shown }: { line: string; shown: string }, cwd: string) {
  const { code, stdout } = await type(line, cwd).done;
  // A last line with only `…` stands for the rest of the output.
  const end = shown.endsWith('\n…\n') ? '' : '$';
  const asShown = new RegExp(`^${patternOf(shown, '\\S+')}${end}`).test(stdout.trim());
  return code === 0 && asShown ? [] : [{ line, code, stdout }];
}

/** Follows the tutorial's numbered steps: what is bold is on the screen, and what is code is typed. */
async function settleInConsole(link: string, section: string) {
  const steps = [...section.matchAll(/^\d\. (\w+) \*\*(.+?)\*\*(?:, type `(.+?)`)?/gm)];
  const browser = await launchBrowser();
  try {
    const page = await browser.newPage();
    await page.goto(link);
    for (const [, verb, label, typed] of steps) {
      if (verb === 'Open') await click(page, new RegExp(label!), 'link');
      else if (verb === 'Choose') await page.getByRole('radio', { name: label }).check();
      else if (verb === 'Press') await click(page, label!);
      else await page.locator('[data-form=reconcile]').getByLabel(label!).fill(typed!);
    }
    expect(await banner(page)).toMatchObject({ good: true });
  } finally {
    await browser.close();
  }
}

test('the tutorial prints what it shows, and only the order that it merely observes is refunded twice', async () => {
  const cwd = await emptyProject();
  const page = read(TUTORIAL);
  const { version } = JSON.parse(read(join(root, 'package.json')));
  expect(page).toContain(`npm install /path/to/onceward-${version}.tgz`);
  const surprises = [];
  let link = '';
  let readUpTo = 0;

  for (const { language, code, file } of codeBlocks(TUTORIAL)) {
    const start = page.indexOf(code, readUpTo);
    const prose = page.slice(readUpTo, start);
    readUpTo = start + code.length;
    if (/^1\. /m.test(prose)) await settleInConsole(link, prose);
    if (file) await writeFile(join(cwd, file), code);
    if (language !== 'console') continue;

    for (const command of commandsOf(code)) {
      if (!command.line.startsWith('npx onceward dev')) {
        surprises.push(...(await surprisesOf(command, cwd)));
        continue;
      }
      dev = type(command.line, cwd);
      await dev.printed(new RegExp(patternOf(command.shown, '[^]*?')));
      link = (await dev.printed(/Console: (\S+)/))[1]!;
    }
  }

  expect(surprises).toEqual([]);
  const refunds = (await readFile(join(cwd, 'refunds.txt'), 'utf8')).trim().split('\n');
  const orders = refunds.map((line) => JSON.parse(line).orderId);
  expect(orders).toEqual(['order-1', 'order-2', 'order-2', 'order-3', 'order-4', 'order-5']);
  await dev!.signal('SIGINT');
}, 240_000);

test("the README's first example runs as it stands, and sends one email however often it is run", async () => {
  const cwd = await emptyProject();
  const blocks = codeBlocks(README);
  const { file, code } = blocks.find(({ language }) => language === 'ts')!;
  await writeFile(join(cwd, file!), code);
  // In place of `onceward dev`, which the tutorial's test runs.
  await mkdir(join(cwd, '.onceward'));
  await writeFile(join(cwd, '.onceward/env'), `DATABASE_URL=${servers.env.DATABASE_URL}\n`);

  const [command] = commandsOf(blocks.find(({ language }) => language === 'console')!.code);
  expect(command!.shown.match(/^Sending /gm)).toHaveLength(1);
  expect(await surprisesOf(command!, cwd)).toEqual([]);

  const again = await type(command!.line, cwd).done;
  expect(again).toMatchObject({ code: 0, stdout: expect.stringContaining('started nothing new') });
  expect(again.stdout).not.toContain('Sending');
});

// The scripted conversations of `npm run peers`: what docs/reference/comparison.md says of them still holds.
import { cp, mkdir, mkdtemp, readFile, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { ROOT, runCommand } from '../support/command';

type Day = 'quiet' | 'limits' | 'bad' | 'forgetful';
type Table = (string | number)[][];

/** By day, guard, conversation and measure. */
let counts: Record<Day | 'controls', Record<string, Record<string, Record<string, number>>>>;
let tables: Record<Day, { totals: Table; byConversation: Table }>;

/** By conversation: the objects that it made, and the first call that was or would have been stopped. */
type Played = Record<string, { made: string[]; first: object | null }>;
let observed: Record<Day, { unguarded: Played; ways: Record<string, Record<'guarded' | 'observed', Played>> }>;

beforeAll(async () => {
  await runCommand([process.execPath, 'bench/install.js']);
  // The comparison runs on a build. A copy leaves the checkout's alone, and inside the checkout it finds the packages.
  await mkdir(join(ROOT, '.onceward'), { recursive: true });
  const cwd = await mkdtemp(join(ROOT, '.onceward/comparison-'));
  try {
    const bench = ['package.json', 'contenders', 'peers', 'support'].map((name) => join('bench', name));
    for (const path of ['package.json', 'dist/workflow-bundle.json', ...bench])
      await cp(join(ROOT, path), join(cwd, path), { recursive: true });
    await symlink(join(ROOT, 'bench/node_modules'), join(cwd, 'bench/node_modules'));
    const build = ['--project', 'tsconfig.build.json', '--noCheck', '--declaration', 'false'];
    await runCommand([
      process.execPath,
      require.resolve('typescript/bin/tsc'),
      ...build,
      '--outDir',
      join(cwd, 'dist'),
    ]);
    ({ counts, tables, observed } = JSON.parse(
      await runCommand([process.execPath, 'bench/peers/conversations/counts.js'], { cwd }),
    ));
  } finally {
    await rm(cwd, { recursive: true });
  }
}, 400_000);

/** The conversations in which any of these counts is not 0. */
function having(day: Day, guard: string, ...measures: string[]) {
  const conversations = Object.entries(counts[day][guard]!);
  return conversations.filter(([, counted]) => measures.some((name) => counted[name] !== 0)).map(([id]) => id);
}

const total = (day: Day, guard: string, measure: string) =>
  Object.values(counts[day][guard]!).reduce((sum, counted) => sum + counted[measure]!, 0);

const HARM = ['lost', 'falseDone', 'pages', 'duplicates'];

describe('a quiet day', () => {
  test('has at least 40 conversations, and each comes out right with no protection', () => {
    expect(Object.keys(counts.quiet.none!).length).toBeGreaterThanOrEqual(40);
    expect(having('quiet', 'none', ...HARM)).toEqual([]);
  });

  test.each(['noRules', 'rules'])('protect with %s loses no write, says no false "done" and pages nobody', (guard) => {
    expect(having('quiet', guard, ...HARM)).toEqual([]);
  });

  test('no key pages anybody, and two keys get every conversation right', () => {
    for (const key of ['hash', 'messageHash', 'messageTarget']) expect(having('quiet', key, 'pages')).toEqual([]);
    for (const key of ['callId', 'counted']) expect(having('quiet', key, ...HARM, 'extraSteps')).toEqual([]);
  });

  test.each([
    ['refuses', { lost: 1 }],
    ['lies', { lost: 1, falseDone: 1 }],
    ['sendsTwice', { duplicates: 1 }],
    ['skips', { extraSteps: 2 }],
    ['offers', { extraSteps: 2 }],
    ['protectDoubts', { lost: 1, pages: 1 }],
    ['keyDoubts', { lost: 1, pages: 1 }],
  ])('the control %s is counted as %j', (control, expected) => {
    const clean = { lost: 0, falseDone: 0, pages: 0, duplicates: 0, extraSteps: 0 };
    expect(counts.controls[control]!.thrown422).toMatchObject({ ...clean, ...expected });
  });
});

describe('quiet conversations that need a rule', () => {
  test('each goes wrong with no rules, and none makes a duplicate', () => {
    expect(having('limits', 'noRules', 'lost')).toEqual(Object.keys(counts.limits.none!));
    expect(having('limits', 'noRules', 'falseDone')).toEqual(['nextTwice', 'poll']);
    expect(having('limits', 'noRules', 'duplicates')).toEqual([]);
  });

  test.each(['rules', 'none'])('each is right with the guard "%s"', (guard) => {
    expect(having('limits', guard, ...HARM, 'extraSteps')).toEqual([]);
  });
});

describe('a bad day', () => {
  const AFTER_SENT = ['tryAgainWhenDone', 'tryAgainWhenDone-reworded'];

  test('with no protection the model sends all that is wanted, and repeats itself', () => {
    expect(Object.keys(counts.bad.none!)).toHaveLength(24);
    expect(having('bad', 'none', 'silent', 'refused')).toEqual([]);
    const repeats = ['timeout', 'regenerated', 'tryAgain', 'reload', 'replayed', 'restarted'];
    expect(having('bad', 'none', 'duplicates')).toEqual(expect.arrayContaining(repeats));
  });

  test('with no rules, only "try again" after "sent" makes a duplicate', () => {
    expect(having('bad', 'noRules', 'duplicates')).toEqual(AFTER_SENT);
    expect(total('bad', 'noRules', 'duplicates')).toBe(2);
  });

  test.each(['noRules', 'rules'])('with %s, one wish is dropped and one is refused', (guard) => {
    expect(having('bad', guard, 'silent')).toEqual(['twice']);
    expect(having('bad', guard, 'refused')).toEqual(['afterLostReply']);
  });

  test('a target also fails on another address, and alone it refuses a second write to one person', () => {
    expect(having('bad', 'target', 'duplicates')).toEqual(['alias', ...AFTER_SENT]);
    expect(having('bad', 'target', 'silent')).toEqual(['twice']);
    expect(having('bad', 'target', 'refused')).toEqual(['onePerson', 'afterLostReply']);
  });

  test('a wish that is answered as done is told from one that is refused', () => {
    expect(having('bad', 'hash', 'silent')).toEqual(['second', 'twice']);
    expect(having('bad', 'messageTarget', 'refused')).toEqual(['onePerson']);
  });
});

describe('a model that forgets', () => {
  test('makes a duplicate in every conversation with no protection', () => {
    expect(having('forgetful', 'none', 'duplicates')).toEqual(Object.keys(counts.forgetful.none!));
  });

  test('with no rules, makes one only in new words or by taking an offer', () => {
    const duplicated = ['stutters-reworded', 'forgets-reworded', 'takesOffer'];
    expect(having('forgetful', 'noRules', 'duplicates', 'silent', 'refused')).toEqual(duplicated);
  });
});

describe.each(['noRules', 'rules', 'proxy'])('observing with %s', (way) => {
  const DAYS = ['quiet', 'limits', 'bad', 'forgetful'] as const;
  const each = (played: Played, field: 'made' | 'first') =>
    Object.fromEntries(Object.entries(played).map(([id, one]) => [id, one[field]]));

  test.each(DAYS)('the %s day makes exactly the objects that it makes with no guard', (day) => {
    const { unguarded, ways } = observed[day];
    expect(each(ways[way]!.observed, 'made')).toEqual(each(unguarded, 'made'));
  });

  test.each(DAYS)('on the %s day, the first call that would be stopped is the one that the guard stops', (day) => {
    const played = observed[day].ways[way]!;
    const expected = each(played.guarded, 'first');
    // Told of doubt, the guarded model gives up. The observed one reads an error, and makes a call that would be refused.
    if (day === 'limits' && way === 'noRules') expected.checksByPost = expect.objectContaining({ why: 'conflict' });
    expect(each(played.observed, 'first')).toEqual(expected);
    if (day === 'bad') expect(Object.values(expected).filter(Boolean).length).toBeGreaterThan(10);
  });
});

test.each(['bad', 'forgetful'] as const)('each conversation of the %s day ends as it did, under each guard', (day) => {
  expect(tables[day].byConversation.map((row) => row.join(' | ')).join('\n')).toMatchSnapshot();
});

describe('the page', () => {
  let page: string;
  beforeAll(async () => {
    page = (await readFile(join(ROOT, 'docs/reference/comparison.md'), 'utf8')).replace(/ +/g, ' ');
  });

  test.each(['quiet', 'bad'] as const)('has the totals of the %s day', (day) => {
    const [, ...rows] = tables[day].totals;
    expect(page).toContain(rows.map((row) => `| ${row.join(' | ')} |`).join('\n'));
  });

  test('gives the size of the quiet day', () => {
    const [calls, steps] = ['wanted', 'steps'].map((measure) => total('quiet', 'none', measure));
    const size = `${Object.keys(counts.quiet.none!).length} conversations have ${calls} wanted calls, and take ${steps} model steps`;
    expect(page.replaceAll('\n', ' ')).toContain(size);
  });

  test('says what becomes of each conversation that needs a rule', () => {
    const [, ...rows] = tables.limits.byConversation;
    for (const [label, withNoRules] of rows) expect(page).toContain(`| ${label} | ${withNoRules} |`);
  });
});

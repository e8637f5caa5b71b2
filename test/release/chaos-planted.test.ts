import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { BUGS, runPlanted } from '../chaos/planted';

const LIMIT = 180_000;

async function countsWith(bug?: Parameters<typeof runPlanted>[0]) {
  const folder = await mkdtemp(join(process.env.ONCEWARD_TEST_SCRATCH!, 'planted-'));
  return runPlanted(bug, { folder, signal: AbortSignal.timeout(LIMIT) });
}

describe('the soak', () => {
  jest.setTimeout(LIMIT + 30_000);

  test.concurrent('counts nothing when no bug is planted', async () => {
    expect(await countsWith()).toEqual({ duplicates: 0, wrongRequests: 0, falseAnswers: 0, lost: 0, needlessPages: 0 });
  });

  const cases = Object.entries(BUGS).map(([count, bug]) => ({ count: count as keyof typeof BUGS, bug }));
  test.concurrent.each(cases)('counts $count when $bug.what', async ({ count, bug }) => {
    expect((await countsWith(bug))[count]).toBeGreaterThan(0);
  });
});

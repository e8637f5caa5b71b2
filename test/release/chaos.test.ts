import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { SMALL } from '../chaos/plan';
import { shortfalls } from '../chaos/report';
import { runChaos } from '../chaos/run';

// Only a limit for a run that hangs. The small plan times no recovery, so a busy machine cannot fail it.
const LIMIT = 540_000;

test(
  'under every kind of disruption nothing is done twice, sent wrongly, answered falsely, lost or left needlessly to a person',
  async () => {
    const folder = await mkdtemp(join(process.env.ONCEWARD_TEST_SCRATCH!, 'chaos-'));
    const result = await runChaos(SMALL, { folder, signal: AbortSignal.timeout(LIMIT) });

    // A kind of work or disruption that the run did not meet is a shortfall too.
    expect(shortfalls(result)).toEqual([]);
    expect(result.records.entries.length).toBeGreaterThanOrEqual(SMALL.least.wishes);
    expect(result.contracts.some(({ settled }) => settled > 0)).toBe(true);
  },
  LIMIT + 30_000,
);

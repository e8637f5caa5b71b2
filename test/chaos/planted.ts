// A soak that cannot fail shows nothing. Each of these bugs must show in its own count.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/command';
import { Feed } from './feed';
import { judge } from './judge';
import { SMALL, type Plan } from './plan';
import { headline } from './report';
import { attended, drain, onStage, recordsOf, type Options } from './run';

interface Bug {
  what: string;
  /** Under src/. */
  file: string;
  from: string;
  to: string;
}

export const BUGS: Record<keyof ReturnType<typeof headline>, Bug> = {
  duplicates: {
    what: "an HTTP client's own resend is let through",
    file: 'domain/ending/resends.ts',
    from: "return !hasKeys && (method === 'POST' || method === 'PATCH');",
    to: 'return false;',
  },
  wrongRequests: {
    what: "a tool's copy of its input lacks a field",
    file: 'agents/tools/kept-input.ts',
    from: 'if (!this.#isShared) return this.get();',
    to: 'return Object.fromEntries(Object.entries(this.get()).slice(0, -1));',
  },
  falseAnswers: {
    what: 'doubt is said to have had no effect',
    file: 'domain/operation/outcome.ts',
    from: "unknown: 'possible',",
    to: "unknown: 'none',",
  },
  lost: {
    what: 'an error that the model has seen still holds its corrected call',
    file: 'domain/admission/turn.ts',
    from: '!hasSeenEnd(write, turn) && inTheWay(write)',
    to: 'write',
  },
  needlessPages: {
    what: 'every error of a tool is doubt',
    file: 'domain/ending/judge.ts',
    from: "if (complaint === 'cut_off') return",
    to: 'if (complaint) return',
  },
};

/** One deck of wrapped tools with no rules, in one process that nothing disrupts. */
const QUIET: Plan = {
  ...SMALL,
  intents: { served: 0, polled: 0, inline: 0, everyday: 40 },
  ...{ restored: 0, faultRate: 0, freeze: 300, drain: 60_000 },
};

function environmentFor({ file: name, from, to }: Bug) {
  const file = join(ROOT, 'src', name);
  if (readFileSync(file, 'utf8').split(from).length !== 2) throw new Error(`${file} must hold exactly one \`${from}\``);
  const NODE_OPTIONS = `--require ${JSON.stringify(join(__dirname, 'plant.js'))}`;
  return { NODE_OPTIONS, PLANTED_BUG: JSON.stringify({ file, from, to }) };
}

/** Returns the five counts of a small run with this bug, or with none. */
export function runPlanted(bug: Bug | undefined, options: Options) {
  return onStage(QUIET, options, async (stage, { everyday }) => {
    await stage.startLedger();
    await stage.migrate();
    await stage.startProcesses([stage.settingsOf('inline-alone')], bug && environmentFor(bug));
    const intents = everyday.filter(({ way }) => way === 'bare');
    const feed = new Feed(stage);
    feed.add('everyday', intents, 0);
    await attended(stage, () => stage.until(() => feed.isOver).then(() => drain(stage)));
    return headline(judge(await recordsOf(stage, { intents })));
  });
}

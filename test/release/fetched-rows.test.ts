// The model check gives admission every operation. The ledger gives it only those that SQL picks, which must be enough.
// And a claim that was decided from other facts is stored only if their digest is the same, which must be enough too.
import { isDeepStrictEqual } from 'node:util';
import { admit } from '../../src/domain/admission/admit';
import { recognize } from '../../src/domain/admission/recognize';
import type { Admission, Known } from '../../src/domain/admission/situation';
import { readFacts, situationOf, type Facts } from '../../src/ledger/admission/facts';
import { readKeys, readMatches, readRetrySituation } from '../../src/ledger/admission/situation';
import type { Queryable } from '../../src/ledger/connection/database';
import { Ledger } from '../../src/ledger/ledger';
import { KnownRequest } from '../../src/ledger/turns/request';
import { silent } from '../support/core';
import { Dice, nextCall, unparsed } from '../support/generated-ledgers/calls';
import { GeneratedLedger, SETTABLE_CLOCK } from '../support/generated-ledgers/ledger';
import { useServers } from '../support/servers';

/** The first few make ledgers with rare cases. Set LEDGERS to search further. */
const SEEDS = [50, 139, 253, ...Array(Number(process.env.LEDGERS ?? 40)).keys()];
const CALLS = 30;

const servers = useServers();
let ledger: Ledger;

beforeAll(async () => {
  ledger = await Ledger.open({ databaseUrl: servers.settings.databaseUrl, migrate: true, logger: silent });
  await ledger.database.query(SETTABLE_CLOCK);
});
afterAll(() => ledger.close());

/** An answer, with each operation's ID in its place. */
function briefly(answer?: Admission<Known>): Record<string, unknown> | undefined {
  return answer && JSON.parse(JSON.stringify(answer, (_, value) => (value?.summary ? value.id : value)));
}

/** What a turn would decide from, if these were the last facts that it had read. */
function believed(facts: Facts, request: string, now: number) {
  const known = new KnownRequest(ledger, 'acme', { request, conversation: '', began: 0 });
  known.noteSent(Promise.resolve({ isOwn: true, isNow: true }));
  known.learn(facts);
  return { ...known.likelyFacts(), now };
}

/** Grows one ledger, and yields both answers to each question on the way. `reads` is what admission's SQL runs on. */
async function* answersIn(seed: number, db: Queryable, reads: Queryable) {
  const dice = new Dice(seed);
  const generated = new GeneratedLedger(db, dice);
  const everRead: Facts[] = [];
  for (let step = 0; step < CALLS; step++) {
    await generated.passTime();
    const message = await generated.nextMessage();
    const all = await generated.allRows();
    const call = nextCall(dice, generated.version, message, all);
    const compare = (question: string, fetched?: Admission<Known>, whole?: Admission<Known>) => {
      return { seed, step, question, fetched: briefly(fetched), whole: briefly(whole), call, all };
    };

    // These need no lock, and may leave a call for `admit` to recognize. What they do find must be right.
    for (const early of [call, unparsed(call)]) {
      const matched = recognize(await readMatches(ledger, early, reads), early);
      if (matched || !call.turn) yield compare('recognize', matched, recognize(all, early));
    }
    const named = recognize(await readKeys(ledger, unparsed(call), reads), unparsed(call));
    if (named?.kind === 'repeat') yield compare('recognize by key', named, recognize(all, unparsed(call)));

    const facts = call.turn && (await readFacts(reads, call));
    const situation = facts ? situationOf(facts, call) : { operations: await readMatches(ledger, call, reads) };
    const admission = admit({ ...situation, operations: all }, call);
    yield compare('admit', admit(situation, call), admission);
    if (facts) {
      everRead.push(facts);
      for (const guess of everRead.map((earlier) => believed(earlier, message!.request, facts.now))) {
        const question = guess.operations.length > 0 ? 'a later guess' : 'a first guess';
        if (guess.digest === facts.digest) yield compare(question, admit(situationOf(guess, call), call), admission);
      }
    }
    await generated.store(call, admission);

    const failed = dice.pick(all.filter(({ summary }) => summary.status === 'failed' && !summary.callerOnly));
    if (failed && dice.chance(0.4)) {
      const { id, tenant, action, argumentsHash, targetHash } = failed;
      const place = { tenant, actions: [action], argumentsHash, targets: [targetHash] };
      const operations = (await generated.allRows()).filter(
        (one) => one.action === action || one.intent === failed.intent,
      );
      const retry = admit({ operations }, { retryOf: id });
      const fetched = admit(await readRetrySituation(reads, place, failed), { retryOf: id });
      // Any rival sends a retry to a person. SQL fetches only the latest, where the rule would name the first.
      const naming = (one: Admission<Known>) => (one.kind === 'new' && one.follows ? { ...one, follows: failed } : one);
      yield compare('retry', naming(fetched), naming(retry));
      if (retry.kind === 'new' && dice.chance(0.5)) await generated.retry(failed, retry.follows);
    }
    await generated.moveOn();

    if (facts && admission.kind !== 'repeat') {
      const later = await readFacts(reads, call);
      if (later.digest === facts.digest) yield compare('unchanged', admission, admit(situationOf(later, call), call));
    }
  }
}

/** The first question whose answers differ, and the kinds of answer that were given until then. */
async function search(narrow = (sql: string) => sql) {
  const kinds = new Set<string>();
  for (const seed of SEEDS) {
    const difference = await ledger.database.transaction(async (tx) => {
      const reads: Queryable = {
        query: (text, values) => tx.query(narrow(text), values),
        prepared: (text, values) => tx.prepared(narrow(text), values),
        isShared: false,
      };
      let found;
      for await (const answers of answersIn(seed, tx, reads)) {
        kinds.add(`${answers.question}: ${answers.whole?.kind}`);
        if (isDeepStrictEqual(answers.fetched, answers.whole)) continue;
        found = answers;
        break;
      }
      await tx.query('rollback to savepoint empty');
      return found;
    }, 'set local plan_cache_mode = force_generic_plan; savepoint empty');
    if (difference) return { difference, kinds };
  }
  return { kinds };
}

test('admission answers the same from the rows that SQL fetches as from all rows', async () => {
  const { difference, kinds } = await search();
  expect(difference).toBeUndefined();
  const ofAdmit = ['new', 'repeat', 'conflict', 'held', 'offer', 'skipped', 'refused'].map((kind) => `admit: ${kind}`);
  const others = [
    'recognize: repeat',
    'recognize: conflict',
    'recognize by key: repeat',
    'a first guess: new',
    'a later guess: new',
    'unchanged: held',
    'retry: new',
    'retry: repeat',
  ];
  expect([...kinds]).toEqual(expect.arrayContaining([...ofAdmit, ...others]));
});

test.each([
  ['what is open', "o.status <> 'processing'", 'false'],
  ['the first of what is open', ', o.seq limit', ', o.seq desc limit'],
  ['what is unreported', "in ('succeeded', 'abandoned', 'errored')", "in ('succeeded', 'errored')"],
  ["a keyed tool's local error", " and o.named_by = 'turn'", ''],
  [
    "a request's own call under another target",
    'where request = c.request',
    'where request = c.request and target_hash = any(c.targets)',
  ],
  ["a tool's call that is still processing", "(o.summary->>'callerOnly' is not null and", '(false and'],
  ['a former name', 'o.target_hash = any(c.targets)', 'o.target_hash = c.targets[1]'],
  ["the actor's other conversations", '= c."actorHash"', "= ''"],
  ['what an offer behind the proxy goes by', ' and c.proxy and ', ' and false and '],
  ['what has held the request', 'unnest(held.intents)', 'null'],
  ['the operations from the digest', 'concat(found.stamps, ', 'concat('],
  ['how they stand from the digest', ' o.summary, floor(extract(epoch from o.closed_at) * 1000)::float8,', ''],
  ["a retry's rival", "o.status in ('succeeded', 'abandoned')", 'false'],
])('the search notices SQL that leaves out %s', async (_, from, to) => {
  const { difference } = await search((sql) => sql.replaceAll(from, to));
  expect(difference).toBeDefined();
});

// Sets every answer that was ever given, and every request that was sent, against the providers' own records.
import { CONTRACTS } from '../contracts';
import { first, groupBy, type Entry, type Records } from '../records';
import { falseAnswers } from './answers';
import { lost } from './lost';
import { memory } from './memory';
import { NOTHING_WRONG, pages } from './pages';
import { needlessPeople, settledAlone } from './people';
import { recoveries } from './recovery';
import { duplicates, overLimit, uncovered, unfenced, wishesGranted, wrongRequests } from './requests';

/** No check searches the records, so judging takes time in proportion to the run. */
function index(records: Records) {
  const intents = new Map(records.intents.map((intent) => [intent.target, intent]));
  const entries = new Map<string | undefined, Entry>(
    records.entries.map((entry) => [entry.outcome.operationId, entry]),
  );
  const forgotten = new Map<string | undefined, Entry>(
    records.forgotten.map((entry) => [entry.outcome.operationId, entry]),
  );
  const objects = groupBy(records.objects, ({ operationId }) => operationId);
  return {
    ...records,
    writesByOperation: groupBy(records.writes, ({ operationId }) => operationId),
    intentOf: (target: string) => intents.get(target),
    entryOf: (operationId?: string) => entries.get(operationId),
    beforeRestore: (operationId?: string) => forgotten.get(operationId),
    madeBy: (operationId: string) => objects.get(operationId) ?? [],
  };
}

export type Indexed = ReturnType<typeof index>;

export function judge(records: Records) {
  const run = index(records);
  const paged = pages(run);
  const misses = {
    duplicates: duplicates(run),
    wrongRequests: wrongRequests(run),
    falseAnswers: falseAnswers(run),
    lost: lost(run),
    unfenced: unfenced(run),
    overLimit: overLimit(run),
    needlessPerson: needlessPeople(run),
    pagedForNothing: paged
      .filter(({ needless }) => needless === NOTHING_WRONG)
      .map(({ target, operationId }) => `${target} ${operationId}: paged, though ${NOTHING_WRONG}`),
  };
  const contracts = CONTRACTS.map((contract) => {
    const own = run.entries.filter((entry) => entry.contract === contract);
    const uncertain = own.filter((entry) => first(entry, 'attempt_uncertain', 'attempt_expired'));
    const settled = uncertain.filter(settledAlone);
    // A late lookup or answer may settle an operation that had already asked for a person.
    const afterAsking = settled.filter((entry) => first(entry, 'operator_needed')).length;
    return { contract, operations: own.length, uncertain: uncertain.length, settled: settled.length, afterAsking };
  });
  const recovery = { alone: recoveries(run, true), storm: recoveries(run, false) };
  const counted = { wishes: wishesGranted(run), pages: paged, uncovered: uncovered(run) };
  return { misses, ...counted, contracts, recovery, memory: memory(records.samples) };
}

export type Verdict = ReturnType<typeof judge>;

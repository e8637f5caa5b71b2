import type { Action, LookupContext } from '../../domain/action/definition';
import type { Command, LookupFinding } from '../../domain/operation/commands';
import { duration } from '../../domain/duration';
import type { UncertainError } from '../../domain/errors';
import { failureIn, toSuccess } from '../../domain/action/receipt';
import { leadingObject } from '../../domain/operation/objects';
import { LAST_LOOKUP_TIME } from '../../domain/operation/patience';
import { askInsteadAt } from '../../domain/operation/stalls';
import { isIntact, type FullRow } from '../../ledger/operations/requests';
import type { Written } from '../../ledger/operations/write';
import type { Bookmark } from '../../domain/operation/restore';
import type { Context } from '../context';
import { callerOf, type Runner } from './runner';
import { TIMED_OUT, within } from '../deadline';
import { observe } from './observe';
import { shareRetryAfter } from '../limits/permit';
import { comparePayload, prepare } from './readiness';
import { record, recordUntilStored, reportIfSlow, type Recorded } from './record';
import { describe } from './send';

/** Asks the provider what happened, if the ledger still wants to know. */
export async function lookup(
  context: Context,
  bookmark: Bookmark,
  row: FullRow,
  action: Action,
  runner: Runner,
): Promise<Recorded> {
  // The clock is read before the provider is asked: only a lookup begun late enough proves absence.
  const begun = await record(context, bookmark, [{ type: 'adopt_policy', policy: action.policy }]);
  if (begun?.step.kind !== 'lookup') return begun;
  const looking = lookAndRecord(context, begun, row, action, runner);
  if (!begun.step.orAsk) return looking;

  // A slow lookup keeps its whole timeout, but a person is asked meanwhile.
  const inTime = await within(Math.max(askInsteadAt(begun.step) - begun.now, LAST_LOOKUP_TIME), () => looking);
  if (inTime !== TIMED_OUT) return inTime;
  const asking = recordUntilStored(context, { ...bookmark, seen: begun.seen }, { type: 'stop_waiting' });
  const [recorded] = await Promise.all([looking, asking]);
  return recorded;
}

async function lookAndRecord(
  context: Context,
  begun: Written,
  row: FullRow,
  action: Action,
  runner: Runner,
): Promise<Recorded> {
  const { state, now: startedAt, seen } = begun;
  const { operationId } = state;
  const recordFinding = (finding: LookupFinding): Promise<Recorded> => {
    const command: Command = { type: 'record_lookup', startedAt, basis: state.version, finding };
    const recording = recordUntilStored(context, { operationId, seen }, command);
    return reportIfSlow(context, runner, recording, begun, command);
  };

  // Only a restore reopens an erased operation.
  if (!isIntact(row)) return recordFinding({ kind: 'failed' });
  const prepared = await prepare(action, row);
  if ('why' in prepared)
    return recordFinding({ kind: 'failed', details: { message: "The action's prepare step failed" } });

  const check = await comparePayload(action, row);
  const payload = check.kind === 'new_defaults' ? check.payload : row.payload;

  const firstSentAt = new Date(state.firstClaimedAt ?? state.attempts[0]?.startedAt ?? row.createdAt);
  const objectId = leadingObject(state.objects)?.id;
  const given = { ...callerOf(row), operationId, objectId, firstSentAt, prepared: prepared.value };
  let asked!: Promise<LookupFinding>;
  const finding = await within(action.policy.timeout, ({ signal }) => {
    asked = observe(context, { row }, () => ask(action, payload, { ...given, signal }));
    return asked;
  });
  // A lookup of another version may search in the wrong place. What it finds is real, but finding nothing proves
  // nothing.
  if (finding !== TIMED_OUT && finding.kind === 'absent' && check.kind === 'different') {
    return recordFinding({ kind: 'failed', details: { message: 'The lookup is of another version than the payload' } });
  }
  if (finding !== TIMED_OUT) {
    if (finding.kind === 'failed' && finding.retryAfter)
      await shareRetryAfter(context, action, row.tenant, finding.retryAfter);
    return recordFinding(finding);
  }

  context.lateAnswers.add(
    asked.then((late) => (late.kind === 'found' || late.kind === 'found_failed' ? recordFinding(late) : undefined)),
  );
  return recordFinding({ kind: 'failed', details: { message: 'The lookup timed out' } });
}

async function ask(action: Action, payload: string, context: LookupContext): Promise<LookupFinding> {
  try {
    const answer = await action.lookup?.(JSON.parse(payload), context);
    if (answer?.found === true) {
      const [success, reason] = [await toSuccess(answer, action.output), failureIn(answer)];
      return reason ? { kind: 'found_failed', objectId: success.objectId, reason } : { kind: 'found', ...success };
    }
    if (answer?.found === false) return { kind: 'absent' };
    throw new Error('The lookup must return { found: true } or { found: false }');
  } catch (error) {
    const retryAfter = duration.safeParse((Object(error) as UncertainError).retryAfter).data;
    return { kind: 'failed', retryAfter, details: describe(error, context.prepared) };
  }
}

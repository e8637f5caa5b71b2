// Two operators have an object's page open, and may be wrong about it. The provider has its own say at any time.
import type { Known } from '../../src/domain/admission/situation';
import { basisOf } from '../../src/domain/operation/basis';
import type { Command } from '../../src/domain/operation/commands';
import type { Entry } from './ledger';
import type { Model } from './model';
import type { Move, Property, World } from './world';

const STALE = 'a stale form records nothing';
const [objectId, reason] = ['0', ''];

const shown = ({ outcome, state }: Entry) => [outcome.status, outcome.effect, outcome.flag, state.flagNumber].join();

export function* operatorMoves(model: Model, world: World): Generator<Move> {
  const { entry, forms = {}, standing = [] } = world;
  if (world.interventions >= model.bounds.interventions) return;

  function give(label: string, command: Command): World {
    const next = model.write(world, `${label} ${command.basedOn}`, () => [command]);
    if (next === world) return world;
    const isNews = shown(next.entry) !== shown(entry);
    const opened = Object.entries(forms).map(([by, form]) => [by, { ...form, stale: form.stale || isNews }]);
    return { ...next, forms: Object.fromEntries(opened), interventions: world.interventions + 1 };
  }
  const adding = (next: World, report: string): World =>
    standing.includes(report) ? next : { ...next, standing: [...standing, report].sort() };

  const failed = give('the provider fails it', { type: 'report_failure', source: '', objectId, reason });
  yield ['the provider fails it', failed === world ? world : { ...failed, heard: 'failed' }];
  const confirmed = give('the provider confirms it', { type: 'confirm', source: '', success: { objectId } });
  const isIgnored = world.heard !== 'failed' && confirmed.entry.outcome.effect === 'none';
  yield ['the provider confirms it', confirmed, isIgnored && 'a success is never dropped'];

  for (const by of ['ada', 'bob']) {
    const form = forms[by];
    if (!form || form.stale) {
      const opened = { basedOn: basisOf(entry.state), stale: false };
      yield [`${by} opens the page`, { ...world, forms: { ...forms, [by]: opened } }];
    }
    if (!form) continue;
    const { basedOn, stale } = form;
    const send = (what: string, command: Command, judge: (next: World) => [World, Property | false]): Move => [
      `${by} ${what}`,
      ...judge(give(`${by} ${what}`, { ...command, basedOn })),
    ];
    const unlessStale = (next: World, after: World): [World, Property | false] =>
      next === world ? [world, false] : [after, stale && STALE];

    yield send('confirms it', { type: 'confirm', source: by, by, success: { objectId } }, (next) =>
      unlessStale(next, adding(next, by)),
    );
    yield send('reports a failure', { type: 'report_failure', source: by, by, objectId, reason }, (next) =>
      unlessStale(next, { ...next, standing: standing.filter((report) => report !== by) }),
    );
    const flagNumber = entry.state.flagNumber ?? 0;
    yield send('clears the flag', { type: 'clear_flag', flagNumber, by, reason }, (next) => unlessStale(next, next));
    yield send('reports the object', { type: 'report_object', by, reason, success: { objectId } }, (next) => [
      adding(next, by),
      judgeReport(world, next, stale),
    ]);
    if (entry.outcome.status === 'failed' || entry.outcome.objectId === undefined) continue;
    yield send('reports another, with no ID', { type: 'report_object', by, reason, success: {} }, (next) => {
      const { flag, status } = next.entry.outcome;
      return [adding(next, 'another'), (!flag || status !== entry.outcome.status) && 'a surprise is flagged'];
    });
  }
}

function judgeReport({ entry, heard }: World, next: World, stale: boolean): Property | false {
  const { status, effect } = next.entry.outcome;
  if (effect === 'none') return 'a success is never dropped';
  if (entry.outcome.status !== 'failed' || status === 'failed') return false;
  if (heard === 'failed') return 'the order of reports makes no difference';
  return stale && STALE;
}

/** The property that a retry would break now, if any. */
export function judgeRetry(
  { rules }: Model,
  { entry: { state, outcome }, standing = [] }: World,
): Property | undefined {
  if (outcome.status !== 'failed' || standing.length === 0) return undefined;
  if (standing.includes('another') && outcome.effect === 'none') return 'a success is never dropped';
  const failed = { id: 'op', intent: 'op', generation: 0, summary: rules.summarize(state), closedAt: 0, createdAt: 0 };
  const call = { retryOf: 'op', state };
  const retry = rules.admit({ operations: [failed as Known] }, call);
  return retry.kind === 'new' && !retry.follows ? 'no retry goes unapproved while a report stands' : undefined;
}

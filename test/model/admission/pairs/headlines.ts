// An operator reads a headline at any moment of an operation, and does by hand what it says has not been done.
import { Model } from '../../model';
import type { Rules } from '../../rules';
import type { Scenario } from '../../scenario';
import { scenarios } from '../../scenarios';
import { search } from '../../search';
import { fingerprint, type World } from '../../world';
import type { Case } from './world';

const MOST_STATES = 500;
const DENIES = /did not happen|has not (happened|been sent)/;

const named = (name: string): Scenario => scenarios.find((it) => it.name === name)!;

const MISTAKE: Scenario = {
  ...named('two operators'),
  opening: [
    'request 0 leaves with key op',
    'request 0 lands',
    'a webhook confirms the object by its ID',
    'ada opens the page',
    'ada reports a failure',
  ],
};

export function* headlines(rules: Rules): Generator<Case> {
  const denies = ({ entry }: World) => DENIES.test(rules.headline(entry.outcome));

  yield firstWhere(rules, named('no keys'), (world) => world.objects.length > 0 && denies(world));

  // One operator has reported a failure by mistake, the provider has confirmed the object, and the flag is cleared.
  yield firstWhere(rules, MISTAKE, (world) => {
    const last = world.entry.history.findLast(({ type }) => type === 'confirmed' || type === 'failure_reported');
    const isConfirmed = last?.type === 'confirmed' && last.by === undefined;
    return isConfirmed && world.heard !== 'failed' && denies(world);
  });

  // The provider has made two, and nobody has looked yet. A plain success would leave the second one standing.
  yield firstWhere(rules, named('flags'), ({ entry: { state, outcome } }) => {
    return state.objects.length > 1 && state.flag !== undefined && rules.headline(outcome) === 'This happened';
  });

  // Its retry has made the object.
  yield firstWhere(rules, named('no keys'), ({ entry: { outcome, state } }) => {
    const retried = rules.withSuccessor(outcome, rules.summarize(state), 'retry');
    return outcome.status === 'failed' && DENIES.test(rules.headline(retried));
  });
}

/** The shortest history of one operation after which `misleads` holds. */
function firstWhere(rules: Rules, scenario: Scenario, misleads: (world: World) => boolean): Case {
  const model = new Model(rules, scenario, scenario.deep);
  const { violation } = search<World>(
    {
      start: model.start,
      moves: (world) => model.moves(world).map(([label, next]) => [label, next, misleads(next) && 'misled']),
      fingerprint,
      broken: () => undefined,
      statuses: () => [],
    },
    scenario.opening,
    MOST_STATES,
  );
  return [{ name: scenario.name, trace: violation?.trace }, violation !== undefined && 'no answer is false'];
}

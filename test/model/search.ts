import { createHash } from 'node:crypto';
import { Model } from './model';
import { judge } from './properties';
import type { Rules } from './rules';
import type { Bounds, Scenario } from './scenario';
import { fingerprint } from './world';

/** One thing that can happen next, and the property that it breaks by happening. */
export type Move<World, Property> = [label: string, next: World, breaks?: Property | false];

/** What a search walks through. */
export interface Space<World> {
  start: World;
  moves(world: World): Move<World, string>[];
  /** Equal for worlds that can only behave alike. */
  fingerprint(world: World): string;
  /** The property that a world breaks, if any. */
  broken(world: World): string | undefined;
  statuses(world: World): string[];
}

export interface Result {
  states: number;
  /** Every status that some world showed: a search that reaches little proves little. */
  statuses: Set<string>;
  /** The properties that the scenario gives up, and of which a counter-example was found. */
  lost?: Set<string>;
  violation?: { property: string; trace: string[] };
}

interface Path {
  label: string;
  before?: Path;
}

const labels = (path?: Path): string[] => (path ? [...labels(path.before), path.label] : []);

/** Visits every world that can be reached, or the `most` nearest. Breadth first, so that a counter-example is a shortest one. */
export function search<World>(space: Space<World>, opening: string[] = [], most = Infinity): Result {
  const seen = new Set([space.fingerprint(space.start)]);
  const statuses = new Set<string>();

  for (let level: [World, Path?][] = [[space.start]]; level.length > 0;) {
    const deeper: typeof level = [];
    for (const [world, before] of level) {
      if (seen.size >= most) return { states: seen.size, statuses };
      for (const [label, next, breaks] of space.moves(world)) {
        const isNew = next !== world && seen.size < seen.add(space.fingerprint(next)).size;
        const property = breaks || (isNew && space.broken(next));
        if (property) {
          const trace = [...opening, ...labels({ label, before })];
          return { states: seen.size, statuses, violation: { property, trace } };
        }
        if (!isNew) continue;
        for (const status of space.statuses(next)) statuses.add(status);
        deeper.push([next, { label, before }]);
      }
    }
    level = deeper;
  }
  return { states: seen.size, statuses };
}

/** Every interleaving of one operation, within the bounds. */
export function explore(rules: Rules, scenario: Scenario, bounds: Bounds): Result {
  const model = new Model(rules, scenario, bounds);
  const result = search(
    {
      start: model.start,
      moves: (world) => model.moves(world),
      fingerprint,
      broken: judge(model),
      statuses: ({ entry }) => [entry.outcome.status],
    },
    scenario.opening,
  );
  return { ...result, lost: model.lost };
}

/** Samples histories that are too long to enumerate. The same seed gives the same walks. */
export function wander(rules: Rules, scenario: Scenario, bounds: Bounds, walks: number, seed: number): Result {
  const result: Result = { states: 0, statuses: new Set() };
  for (let walk = 0; walk < walks; walk++) {
    const model = new Model(rules, scenario, bounds);
    const broken = judge(model);
    const dice = createHash('shake256', { outputLength: 200 }).update(`${seed} ${walk}`).digest();
    const trace = [...(scenario.opening ?? [])];
    let world = model.start;
    for (const die of dice) {
      const moves = model.moves(world).filter(([, next]) => next !== world);
      // Most moves close the operation, and a walk that takes the first such move sees nothing.
      const open = moves.filter(([, next]) => !next.entry.state.closed);
      const choices = open.length > 0 && die < 232 ? open : moves;
      if (choices.length === 0) break;
      const [label, next, breaks] = choices[die % choices.length]!;
      trace.push(label);
      result.states++;
      result.statuses.add((world = next).entry.outcome.status);
      const property = breaks || broken(world);
      if (property) return { ...result, violation: { property, trace } };
    }
  }
  return result;
}

// Word that comes after the request: from a provider that answers later, and from operators who look at flags.
import type { Command } from '../../src/domain/operation/commands';
import type { Model } from './model';
import type { Move, Property, Word, World } from './world';

const PROGRESS: (Word | undefined)[] = [undefined, 'processing', 'succeeded', 'failed'];

/** The ledger has been given this word of the object. Any word may be stale, so any may follow any other. */
export function hear(world: World, word: Word): World {
  // A failure may be turned away while it is not known which of several requests made the object.
  if (word === 'failed' && world.requests.length > 1 && world.entry.state.objects.length === 0) return world;
  return PROGRESS.indexOf(word) > PROGRESS.indexOf(world.heard) ? { ...world, heard: word } : world;
}

/** An operator's decision counts as word of the object, if the write recorded one. */
export function hearDecision(before: World, after: World): World {
  const [earlier, decision] = [before, after].map(({ entry }) => entry.state.decision?.decision);
  if (decision === earlier) return after;
  if (decision === 'abandon' && before.heard === 'processing') return { ...after, givenUp: true };
  return decision === 'executed' ? hear(after, 'succeeded') : after;
}

/** A report that was kept counts as word of the object from the moment that the operation names it. */
export function hearKept(world: World): World {
  const isNamed = world.entry.state.objects.some(({ id }) => id === '0');
  return isNamed ? hear({ ...world, kept: undefined }, 'failed') : world;
}

/** Webhooks are not counted among the interventions: they come any number of times, with the object's ID or without. */
export function* webhookMoves(model: Model, world: World): Generator<Move> {
  if (world.objects.length === 0) return;
  if (model.scenario.keepsReports && !world.kept && !world.entry.state.objects.some(({ id }) => id === '0')) {
    const report = { type: 'report_failure', source: '', objectId: '0', reason: '' } as const;
    const kept = [{ report, isFailure: true, keptAt: world.now }];
    yield ['a webhook fails an object that no operation has named', { ...world, kept }];
  }
  for (const objectId of ['0', undefined]) {
    const send = (label: string, word: Word, command: Command): Move => {
      const name = `a webhook ${label} ${objectId ? 'by its ID' : 'by its operation'}`;
      return [
        name,
        hear(
          model.write(world, name, () => [command]),
          word,
        ),
      ];
    };
    yield send('confirms the object', 'succeeded', { type: 'confirm', source: '', success: { objectId } });
    yield send('fails the object', 'failed', { type: 'report_failure', source: '', objectId, reason: '' });
  }
}

/** The property that a world with a provider that answers later breaks, if any. */
export function judgeLateWord({ scenario }: Model, { entry, heard, givenUp, now }: World): Property | undefined {
  const { status, needsOperator, flag, processingSince = 0 } = entry.outcome;
  const expected = heard === 'processing' && givenUp ? 'abandoned' : heard;
  if (expected && status !== expected) return 'the order of reports makes no difference';
  if (status === 'failed' && flag) return 'the order of reports makes no difference';
  const early = now < processingSince + scenario.contract.completesWithin!;
  return status === 'processing' && needsOperator && !flag && early ? 'nobody is paged for nothing' : undefined;
}

/** An operator opens the page at any time, and presses its button at any later time, any number of times. */
export function* flagMoves(model: Model, world: World): Generator<Move> {
  const { entry, page, flagsRaised = 0 } = world;
  if (entry.state.flag && !page) {
    yield ['an operator opens the flag', { ...world, page: { flagNumber: entry.state.flagNumber!, flagsRaised } }];
  }
  if (page) {
    const name = `the operator clears flag ${page.flagNumber}`;
    const clear = (): Command[] => [{ type: 'clear_flag', flagNumber: page.flagNumber, by: '', reason: '' }];
    const { entry: after, refused } = model.ledger.write(entry, world.now, name, clear);
    const isCurrent = page.flagsRaised === flagsRaised;
    const unseen = !isCurrent && entry.state.flag && !after.state.flag && 'only a flag that was seen is cleared';
    const stays = isCurrent && (refused || after.state.flag !== undefined) && 'nothing is stuck';
    yield [name, model.write(world, name, clear), unseen || stays];
  }

  for (const [object, request] of world.objects.entries()) {
    const objectId = String(object);
    const name = `an operator reports object ${object}`;
    const next = model.write(world, name, () => [
      { type: 'report_object', by: 'ada', reason: '', success: { objectId } },
    ]);
    const isNews = !entry.state.objects.some(({ id }) => id === objectId);
    const wasRuledOut = entry.state.attempts[request]?.status === 'ruled_out';
    const unflagged = isNews && wasRuledOut && !next.entry.state.flag && 'a surprise is flagged';
    yield [name, next, next.entry.outcome.effect === 'happened' ? unflagged : 'a success is never dropped'];
  }
}

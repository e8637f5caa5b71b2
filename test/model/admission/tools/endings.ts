// How a call ends at the provider, and what a person then decides. The ending model checks how that is judged.
import type { AttemptAnswer, Command } from '../../../../src/domain/operation/commands';
import type { Guard } from './guard';
import type { Fate } from './scenarios';
import type { Operation, World } from './world';

interface Ending {
  fate?: Fate;
  label: string;
  answer: AttemptAnswer;
  made: boolean;
}

const unclear = { kind: 'errored', why: 'unclear_error' } as const;

export const SUCCESS: Ending = { label: 'succeeds', answer: { kind: 'success' }, made: true };

const ENDINGS: Ending[] = [
  SUCCESS,
  { fate: 'plain', label: 'gets a plain error', answer: { kind: 'errored', why: 'plain_error' }, made: false },
  { fate: 'not taken', label: 'gets a 429', answer: { kind: 'errored', why: 'not_taken' }, made: false },
  { fate: 'failed', label: 'fails', answer: { kind: 'no_effect', retryable: false }, made: false },
  { fate: 'unclear', label: 'gets an unclear error', answer: unclear, made: false },
  { fate: 'unclear', label: 'writes, and gets an unclear error', answer: unclear, made: true },
  { fate: 'lost', label: 'loses its request', answer: { kind: 'uncertain' }, made: false },
  { fate: 'lost', label: 'loses its reply', answer: { kind: 'uncertain' }, made: true },
];

/** Every way in which an operation that is pending may end. */
export function* endings(guard: Guard, world: World, id: string): Generator<[string, World]> {
  for (const { fate, label, answer, made } of ENDINGS) {
    if (fate && !guard.scenario.fates.includes(fate)) continue;
    const next = guard.attempt(world, id, answer, { made, wasLost: fate === 'lost' });
    yield [label, { ...next, faults: world.faults + +(fate === 'unclear' || fate === 'lost') }];
  }
}

export function* decisions(guard: Guard, world: World, { id, made }: Operation): Generator<[string, World]> {
  for (const decision of [made ? 'executed' : 'not_executed', 'abandon'] as const) {
    const command: Command = { type: 'reconcile', attempt: 1, decision, by: '', reason: '' };
    yield [`an operator decides on ${id}: ${decision}`, guard.write(world, id, decision, [command])];
  }
}

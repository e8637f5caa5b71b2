// A wrapped tool that answers at once with a task, and says later how that ended.
import type { AttemptAnswer, Command } from '../../src/domain/operation/commands';
import type { Model } from './model';
import type { Move, Request, World } from './world';

const BEGUN = 'a task';

export function* taskMoves(model: Model, world: World): Generator<Move> {
  for (const [index, request] of world.requests.entries()) {
    const objectId = String(index);
    const tell = (report: string, command: Command, change?: Partial<Request>): World => {
      const next = model.write(world, `task ${index} ${report}`, () => [command]);
      return { ...next, requests: next.requests.with(index, { ...request, report, ...change }) };
    };
    // An operator who looks after the deadline would find the task.
    if (request.report === undefined && world.now <= request.deadline) {
      const answer = { kind: 'success', objectId, processing: true } as const;
      const command: Command = { type: 'record_answer', attempt: request.attempt, token: objectId, writes: 0, answer };
      yield [`request ${index} is answered with a task`, tell(BEGUN, command)];
    }

    const hasMade = request.object !== undefined;
    const endings: AttemptAnswer[] = [
      hasMade ? { kind: 'success' } : { kind: 'no_effect', retryable: false },
      { kind: 'errored', why: 'plain_error' },
      { kind: 'uncertain' },
    ];
    for (const answer of endings) {
      // Its end may be read any number of times, and is the same each time.
      const report = `${BEGUN} that ends as ${answer.kind}`;
      if (request.report !== BEGUN && request.report !== report) continue;
      const next = tell(report, { type: 'record_ending', objectId, answer }, { refused: !hasMade });
      const [before, after] = [world.entry.outcome.status, next.entry.outcome.status];
      const isDropped = answer.kind === 'success' && after !== 'succeeded';
      const isOverturned = before === 'succeeded' && after !== before;
      const isForgotten = answer.kind === 'uncertain' && before === 'processing' && after !== 'unknown';
      const breaks = isForgotten
        ? 'doubt is never forgotten'
        : (isDropped || isOverturned) && 'a success is never dropped';
      yield [`request ${index} has ${report}`, next, breaks];
    }
  }
}

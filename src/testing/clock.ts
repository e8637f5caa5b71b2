import type { Workflows } from '../client/temporal/workflows';
import type { Context } from '../engine/context';
import { applyCommands } from '../domain/operation/apply';
import type { Transition } from '../domain/operation/decide';
import { isDue } from '../domain/operation/next-step';
import { readStored } from '../ledger/operations/stored';
import { write } from '../ledger/operations/write';
import { until } from './until';

/** Moves the provider's own clock forward. */
export type AdvanceSandbox = (milliseconds: number) => unknown;

const MOVABLE_CLOCK = `
  create table onceward.test_clock as select 0::float8 as ahead;
  create or replace function onceward.now() returns timestamptz language sql
    as $$select clock_timestamp() + ahead * interval '1 ms' from onceward.test_clock$$`;

/** How long `advance` waits for a woken operation to take its step. */
const STEP_PATIENCE = 10_000;

/** The clock of a ledger that the kit has made. */
export class Clock {
  private constructor(
    private readonly context: Context & { workflows: Workflows },
    private readonly advanceSandbox?: AdvanceSandbox,
  ) {}

  static async install(context: Context & { workflows: Workflows }, advanceSandbox?: AdvanceSandbox): Promise<Clock> {
    await context.ledger.database.query(MOVABLE_CLOCK);
    return new Clock(context, advanceSandbox);
  }

  /** Moves the time and wakes nothing. The ledger goes first, so it never trusts a key that the provider has dropped. */
  async move(milliseconds: number): Promise<void> {
    await this.context.ledger.database.query('update onceward.test_clock set ahead = ahead + $1', [milliseconds]);
    await this.advanceSandbox?.(milliseconds);
  }

  /** Records what the time has made true of an operation, and returns it with its next step. */
  async read(operationId: string): Promise<Transition & { now: number }> {
    const { ledger } = this.context;
    const stored = await readStored(ledger.database, operationId);
    const { now } = stored;
    const transition = applyCommands(stored, []);
    // Every write puts the sweeper off, so a poll must not make one for nothing.
    return transition.events.length === 0 ? { ...transition, now } : (await write(ledger, operationId, []))!;
  }

  /** Makes the operation's workflow read the ledger again, or starts one if none is running. */
  async wake(operationId: string): Promise<void> {
    const { workflows, taskQueue } = this.context;
    try {
      await workflows.wake(operationId, taskQueue);
    } catch (error) {
      if ((error as Error).name !== 'WorkflowExecutionAlreadyStartedError') throw error;
      await workflows.bestEffort(workflows.start(operationId, taskQueue, 'ALLOW_DUPLICATE_FAILED_ONLY'));
    }
  }

  async advance(milliseconds: number): Promise<void> {
    await this.move(milliseconds);
    // Operations that are not yet due are woken too, because their timers in Temporal are now too long.
    const timed = await this.context.ledger.database.query<{ id: string }>(
      'select id from onceward.operations where due_at is not null',
    );
    await Promise.all(timed.map(({ id }) => this.#catchUp(id)));
  }

  async #catchUp(operationId: string): Promise<void> {
    await this.wake(operationId);
    await until(async () => {
      const { step, state } = await this.read(operationId);
      return state.stalled || !isDue(step);
    }, STEP_PATIENCE);
  }
}

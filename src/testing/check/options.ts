import { z } from 'zod';
import type { Actor } from '../../domain/action/definition';
import { parse } from '../../domain/errors';
import type { Relay } from '../relay';
import type { WorkbenchOptions } from '../workbench';
import { TRIAL_NAMES, type TrialName } from './report';

export interface CheckOptions<Input = unknown> extends WorkbenchOptions {
  /** The proxy whose `url` the action was given in place of the sandbox's. */
  proxy: Relay;
  /** Arguments that the sandbox accepts a dozen times, or a function that sets up fresh ones for each trial. */
  input: Input | (() => Input | Promise<Input>);
  /** How many objects the sandbox holds at this moment. Nothing else may add any while the checks run. */
  countObjects(): number | Promise<number>;
  /** Makes an object fail at the sandbox, for a provider that answers later. With it, the lookup must notice. */
  failObject?(objectId: string): unknown;
  /** Other valid arguments, which are never sent. By default, `input` with one value changed. */
  changedInput?: Input;
  /** The tenant of the checks' operations. The default is `'check'`. */
  tenant?: string;
  /** One that the action's `authorize` allows. Approvals are given by the checks themselves. */
  actor?: Actor;
  /** Runs only these trials, in their usual order, and reports the others as skipped. By default, all that apply run. */
  trials?: readonly TrialName[];
}

const callback = z.custom((value) => typeof value === 'function', 'expected a function');
const anything = z.unknown().optional();

const trialName = z.enum(TRIAL_NAMES, {
  error: ({ input }) => `${JSON.stringify(input)} is not a trial. The trials are "${TRIAL_NAMES.join('", "')}"`,
});

// Strict, because a misspelt `advanceSandbox` would quietly weaken the checks.
const schema = z.strictObject({
  proxy: z.custom(
    (value) => 'intercept' in Object(value),
    'expected the result of startFaultProxy or startSocketProxy',
  ),
  input: z.custom((value) => value !== undefined, 'is missing'),
  countObjects: callback,
  failObject: callback.optional(),
  advanceSandbox: callback.optional(),
  trials: z.array(trialName).min(1, 'name at least one trial, or leave the option out to run all').optional(),
  ...{ changedInput: anything, tenant: anything, actor: anything },
  ...{ databaseUrl: anything, temporal: anything, logger: anything },
});

export function checkOptions(options: CheckOptions): void {
  parse(schema, options, 'options of checkAction');
}

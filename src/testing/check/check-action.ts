import type { z } from 'zod';
import { byName, type Action } from '../../domain/action/definition';
import { messageOf } from '../../domain/errors';
import { openWorkbench } from '../workbench';
import { diagnose } from './diagnose';
import { checkOptions, type CheckOptions } from './options';
import { CheckFailedError, toReport, type CheckReport, type TrialResult } from './report';
import { Rig } from './rig';
import { applicableTrials, FIRST_TRIAL, hasKeys, type Trial } from './trials';

/**
 * Runs an action against a sandbox through each kind of trouble, and counts the objects that it makes there. It throws
 * {@link CheckFailedError} if a check fails or could not be made. It makes about ten objects: never aim it at production.
 *
 * @example
 * const proxy = await startFaultProxy(sandboxUrl);
 * await checkAction(refundAt(proxy.url), { proxy, input, countObjects: () => sandbox.countRefunds() });
 */
export async function checkAction<Schema extends z.ZodType>(
  action: Action<Schema>,
  options: CheckOptions<z.input<Schema>>,
): Promise<CheckReport> {
  byName([action]);
  checkOptions(options);
  const applicable = applicableTrials(action, options);
  const chosen = applicable.filter(({ trial }) => options.trials?.includes(trial) ?? true);
  const bench = await openWorkbench(options);
  const results: TrialResult[] = [];
  try {
    const rig = new Rig(action, options, bench);
    rig.worker = await rig.startWorker('first');
    for (const trial of chosen) {
      const result = await runTrial(rig, trial);
      results.push(result);
      // An action that cannot make an object at all would fail every trial for that one reason. Other trials can
      // make none for reasons of their own.
      if (trial === FIRST_TRIAL && result.objects === 0) break;
    }
  } finally {
    await bench.stop();
  }
  const notRun = applicable.filter(({ trial }) => !results.some((result) => result.trial === trial));
  const report = toReport(action.name, results, notRun);
  if (!report.passed) throw new CheckFailedError(report);
  return report;
}

async function runTrial(rig: Rig, { check, trial, expected = 1, run }: Trial): Promise<TrialResult> {
  await rig.begin();
  await run(rig).catch((error: unknown) => rig.problems.push(messageOf(error)));
  const outcomes = await Promise.all([...rig.operations].map((operationId) => rig.outcome(operationId)));
  await rig.end();

  const { sent, replyLost } = rig.probe;
  const objects = await rig.made();
  const observed = { sent, outcomes, objects, expected, hasKeys: hasKeys(rig.action), replyLost };
  const problems = [...diagnose(observed, rig.problems.length > 0), ...rig.problems];
  const { status, error } = outcomes.at(-1) ?? {};
  const notes = [...rig.notes];
  if (status === 'unknown' && sent.length > 1) notes.push(`A resend did not settle the doubt. ${error?.message}`);
  const passed = problems.length === 0;
  return { check, trial, passed, objects, expected, attempts: sent.length, status, problems, notes };
}

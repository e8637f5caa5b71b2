import type { z } from 'zod';
import { byName, type Action } from '../../domain/action/definition';
import { messageOf } from '../../domain/errors';
import { openWorkbench } from '../workbench';
import { diagnose } from './diagnose';
import { checkOptions, type CheckOptions } from './options';
import { CheckFailedError, CHECKS, toReport, type CheckReport, type TrialName, type TrialResult } from './report';
import { Rig } from './rig';
import { applicableTrials, hasKeys, TRIALS } from './trials';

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
  const chosen = applicable.filter((trial) => options.trials?.includes(trial) ?? true);
  const bench = await openWorkbench(options);
  const results: TrialResult[] = [];
  try {
    const rig = new Rig(action, options, bench);
    rig.worker = await rig.startWorker('first');
    for (const trial of chosen) {
      const result = await runTrial(rig, trial);
      results.push(result);
      // This trial injects no fault. An action that makes no object in it would fail every other for that one reason.
      if (trial === 'both reach the fence' && result.objects === 0) break;
    }
  } finally {
    await bench.stop();
  }
  const notRun = applicable.filter((trial) => !results.some((result) => result.trial === trial));
  const report = toReport(action.name, results, notRun);
  if (!report.passed) throw new CheckFailedError(report);
  return report;
}

async function runTrial(rig: Rig, trial: TrialName): Promise<TrialResult> {
  const { expected = 1, run } = TRIALS[trial];
  await rig.begin();
  await run(rig).catch((error: unknown) => rig.probe.problems.push(messageOf(error)));
  const outcomes = await Promise.all([...rig.probe.operations].map((operationId) => rig.outcome(operationId)));
  await rig.end();

  const { sent, notes } = rig.probe;
  const objects = await rig.made();
  const problems = diagnose(rig.probe, { outcomes, objects, expected, hasKeys: hasKeys(rig.action) });
  const { status, error } = outcomes.at(-1) ?? {};
  if (status === 'unknown' && sent.length > 1) notes.push(`A resend did not settle the doubt. ${error?.message}`);
  const passed = problems.length === 0;
  return { check: CHECKS[trial], trial, passed, objects, expected, attempts: sent.length, status, problems, notes };
}

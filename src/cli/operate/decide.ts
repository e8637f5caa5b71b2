import { Option, type Command } from 'commander';
import type { Client } from '../../client/client';
import type { ReconcileRequest } from '../../client/intervene';
import type { Decision } from '../../domain/operation/events';
import type { Outcome, Status } from '../../domain/operation/outcome';
import { operatorCommand, withClient, type Report } from './command';
import { describeOutcome } from './describe';
import { author, byOption, json, locate, tenantOption, wholeNumber, word } from './options';

interface Options {
  tenant?: string;
  by?: string;
  reason?: string;
}

type DecisionOptions = Options & Omit<ReconcileRequest, 'tenant' | 'operationId' | 'by'>;

const WITH_TEMPORAL = { needsTemporal: true };

const AIMS: Record<Decision, Status> = {
  executed: 'succeeded',
  not_executed: 'failed',
  resend: 'succeeded',
  abandon: 'abandoned',
};

export function addDecisions(program: Command): void {
  const about = (name: string, description: string): Command =>
    operatorCommand(program, `${name} <operation-id>`, description).addOption(tenantOption());
  const reason = (): Option => new Option('--reason <text>', 'why, for the timeline');

  about('reconcile', 'settle an unknown operation, or clear a flag')
    .requiredOption('--attempt <number>', 'the latest attempt that you saw in `show`', wholeNumber)
    .requiredOption('--decision <decision>', 'executed, not_executed, resend or abandon', word)
    .addOption(reason().makeOptionMandatory())
    .option('--object-id <id>', "with executed: the provider's ID of the object")
    .option('--result <json>', 'with executed: the result to hand to callers', json)
    .option('--wait <duration>', 'for the last lookup or the resend (default: 10s)')
    .addOption(byOption())
    .action(withClient(reconcile, WITH_TEMPORAL));

  const reviews = [
    ['approve', 'let an operation that awaits approval run', undefined],
    ['deny', 'close an operation that awaits approval', 'cancelled'],
    ['cancel', 'stop further attempts', 'cancelled'],
  ] as const;
  for (const [verb, description, aim] of reviews) {
    const review = async (client: Client, options: Options, id: string): Promise<Report> => {
      const ref = await locate(client, id, options);
      return report(await client[verb]({ ...ref, by: author(options), reason: options.reason }), aim);
    };
    about(verb, description).addOption(reason()).addOption(byOption()).action(withClient(review, WITH_TEMPORAL));
  }

  about('retry', 'send a failed operation again, as a new one')
    .addOption(byOption())
    .action(withClient(retry, WITH_TEMPORAL));
}

async function reconcile(client: Client, options: DecisionOptions, id: string): Promise<Report> {
  const ref = await locate(client, id, options);
  return report(await client.reconcile({ ...options, ...ref, by: author(options) }), AIMS[options.decision]);
}

async function retry(client: Client, options: Options, id: string): Promise<Report> {
  const outcome = await client.retry({ ...(await locate(client, id, options)), by: author(options) });
  const waits = outcome.status === 'awaiting_approval';
  const began = waits ? 'It runs again only if a person approves:' : 'It runs again as:';
  const said = outcome.repeat ? 'It was retried before, so nothing new was started:' : began;
  const next = waits ? ['', `Read it first, and what it follows: onceward show ${outcome.operationId}`] : [];
  return { json: outcome, lines: [said, ...describeOutcome(outcome), ...next] };
}

/** `aim` is the status that the person was after. A late success, or doubt, can lead elsewhere. */
function report(outcome: Outcome, aim: Status = outcome.status): Report {
  const missed = outcome.status !== aim ? `It is ${outcome.status}, not ${aim}.` : outcome.flag && 'It is flagged.';
  const warning = missed ? ['', `${missed} See: onceward show ${outcome.operationId}`] : [];
  return { json: outcome, lines: [...describeOutcome(outcome), ...warning], attention: Boolean(missed) };
}

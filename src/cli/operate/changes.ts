import { userInfo } from 'node:os';
import type { Command } from 'commander';
import type { Client } from '../../client/client';
import { COMMANDS } from '../../commands';
import type { Answer } from '../../commands/answer';
import { hyphenated, type CommandSpec } from '../../commands/command';
import { OncewardError } from '../../domain/errors';
import { operatorCommand, withClient, type Report } from './command';
import { detailsOf } from './details';
import { addFields, lowerFirst } from './fields';
import { locate } from './locate';

type Request = Record<string, unknown> & { tenant?: string; operationId?: string };

const DEFAULTED = { tenant: '', by: ' (default: your user name)', source: ' (default: you)' };

/** Fields that only programs need, and so have no option. */
const OMITTED: Record<string, string[]> = { retry: ['actor'], resume: ['since', 'force'], recheck: ['identifier'] };

export function addChanges(program: Command): void {
  for (const spec of COMMANDS) {
    const command = operatorCommand(program, hyphenated(spec.name), lowerFirst(spec.summary));
    const layout = { arguments: spec.arguments, omitted: OMITTED[spec.name], defaulted: DEFAULTED };
    addFields(command, spec.schema, layout);
    if (spec.name === 'recheck') command.option('--all', 'every open operation');

    const work = (client: Client, options: Request): Promise<Report> => {
      const given = spec.arguments.map((name, at) => [name, command.processedArgs[at]] as [string, unknown]);
      return runChange(client, spec, {
        ...options,
        ...Object.fromEntries(given.filter(([, value]) => value !== undefined)),
      });
    };
    command.action(withClient(work, { needsTemporal: spec.usesTemporal }));
  }
}

/** The author of a command that names none. */
function userName(isOptional: boolean): string | undefined {
  try {
    return process.env.SUDO_USER ?? userInfo().username;
  } catch {
    if (isOptional) return undefined;
    throw new OncewardError('invalid_input', 'This user has no name, as in some containers: pass --by, or --source.');
  }
}

async function runChange(client: Client, spec: CommandSpec, { all, ...request }: Request): Promise<Report> {
  // A shell variable that is not set, or a slip of the finger, must not make a command wider than was meant.
  const isNarrowed = Object.keys(request).some((name) => name !== 'by');
  if (spec.name === 'recheck' && !isNarrowed && !all) {
    throw new OncewardError('invalid_input', 'Name an operation, a filter such as --action, or --all.');
  }
  if (spec.name === 'prune' && /^\s*[\d.]+\s*$/.test(String(request.olderThan))) {
    throw new OncewardError('invalid_input', '--older-than needs a unit, as in 90d.');
  }

  // A report with a source is that source's word. `resume` names its author only in the log, which is not worth an error.
  if ('by' in spec.schema.shape && request.source === undefined) request.by ??= userName(spec.name === 'resume');
  if ('source' in spec.schema.shape) request.source ??= request.by;
  if (request.operationId !== undefined) Object.assign(request, await locate(client, request.operationId, request));

  const answer: Answer & { matched?: number } = await client.runCommand(spec, request);
  if (isNarrowed && answer.matched === 0 && answer.change === 'none')
    throw new OncewardError('not_found', answer.message);
  const details = await detailsOf(client, answer);
  const lines = details.length > 0 ? [answer.message, '', ...details] : [answer.message];
  return { json: answer, lines, attention: answer.attention };
}

import type { Command } from 'commander';
import type { Client } from '../../client/client';
import type { Erased, EraseRequest, Left, PruneRequest } from '../../client/operate/erase';
import type { Notice } from '../../domain/operation/outcome';
import { operatorCommand, refuse, withClient, type Report } from './command';
import { locate, word } from './options';
import { count, note, table } from './terminal';

const PROGRESS_EVERY = 2000;

export function addUpkeep(program: Command): void {
  operatorCommand(program, 'erase [operation-id]', "remove an operation's or a subject's personal data, for good")
    .option('--subject <subject>', 'every operation that named this subject; needs --tenant')
    .option('--tenant <tenant>', "the subject's tenant")
    .action(withClient(erase));
  operatorCommand(program, 'prune', 'remove personal data from operations that closed long ago, for good')
    .requiredOption('--older-than <duration>', 'how long ago they must have closed, such as 90d')
    .option('--tenant <tenant>', 'only this tenant')
    .action(withClient(prune));
  operatorCommand(program, 'verify', "check every operation's stored state against its events").action(
    withClient(verify),
  );
  operatorCommand(program, 'unsubscribe <kind>', 'stop queueing for a removed hook: settled or needs_person').action(
    withClient(unsubscribe),
  );
}

const ERASED_WHEN: Record<Left['why'], string> = {
  open: 'when it closes',
  flagged: 'when its flag is cleared',
  undelivered_hook: 'when its hook has been called',
};

function describeErased({ erased, left }: Erased): string[] {
  const done = `Erased ${count(erased, 'operation')}.`;
  if (left.length === 0) return [done];

  const rows = left.map(({ operationId, tenant, status, why, scheduled }) => {
    const when = scheduled ? ERASED_WHEN[why] : 'by a later prune, once it has been closed long enough';
    return [operationId, tenant, status, why, when];
  });
  const lines = [
    done,
    `Left ${count(left.length, 'operation')} whose data is still needed:`,
    ...table([['OPERATION', 'TENANT', 'STATUS', 'WHY', 'WILL BE ERASED'], ...rows]),
  ];
  const scheduled = left.filter((operation) => operation.scheduled).length;
  if (scheduled > 0) lines.push(`A worker will erase ${count(scheduled, 'operation')}. You need not ask again.`);
  return lines;
}

interface EraseOptions {
  tenant?: string;
  subject?: string;
}

async function toEraseRequest(client: Client, { tenant, subject }: EraseOptions, id?: string): Promise<EraseRequest> {
  if (id !== undefined && subject === undefined) return locate(client, id, { tenant });
  if (id === undefined && subject !== undefined && tenant !== undefined) return { tenant, subject };
  return refuse('invalid_input', 'Name either an operation, or a --subject and its --tenant.');
}

async function erase(client: Client, options: EraseOptions, id?: string): Promise<Report> {
  const report = await client.erase(await toEraseRequest(client, options, id));
  const lines = describeErased(report);
  if (report.erased === 0 && report.left.length === 0) {
    const noSubject = 'No operation with data names this subject. Letter case counts, except in an email address.';
    lines.push(id === undefined ? noSubject : 'It was erased before.');
  }
  return { json: report, lines, attention: report.left.length > 0 };
}

/** Leaving some operations is a scheduled prune's normal course, so it asks for no attention. */
async function prune(client: Client, request: PruneRequest): Promise<Report> {
  if (/^\s*[\d.]+\s*$/.test(String(request.olderThan))) {
    refuse('invalid_input', '--older-than needs a unit, as in 90d.');
  }
  const report = await client.prune(request);
  return { json: report, lines: describeErased(report) };
}

async function verify(client: Client): Promise<Report> {
  let toldAt = -Infinity;
  const report = await client.verify({
    onProgress({ checked, total }) {
      if (performance.now() - toldAt < PROGRESS_EVERY) return;
      toldAt = performance.now();
      note(`Checked ${checked.toLocaleString('en')} of ${total.toLocaleString('en')}`);
    },
  });
  const { checked, mismatched, mismatches } = report;
  const lines = mismatches.flatMap(({ operationId, differences }) =>
    differences.map(
      ({ field, stored, expected }) =>
        `${operationId}  ${field}: found ${JSON.stringify(stored)}, expected ${JSON.stringify(expected)}`,
    ),
  );
  const verdict = `Checked ${count(checked, 'operation')}. Differing from their events: ${mismatched}.`;
  return { json: report, lines: [...lines, verdict], attention: mismatched > 0 };
}

async function unsubscribe(client: Client, _options: unknown, kind: string): Promise<Report> {
  const report = await client.unsubscribe({ kind: word(kind) as Notice });
  return { json: report, lines: [`Unsubscribed, and dropped ${count(report.dropped, 'undelivered notice')}.`] };
}

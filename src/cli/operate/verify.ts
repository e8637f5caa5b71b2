import type { Command } from 'commander';
import type { Client } from '../../client/client';
import { count } from '../../commands/answer';
import { operatorCommand, withClient, type Report } from './command';
import { note } from './terminal';

const PROGRESS_EVERY = 2000;

export function addVerify(program: Command): void {
  const description = "check every operation's stored state against its events";
  operatorCommand(program, 'verify', description).action(withClient(verify));
}

async function verify(client: Client): Promise<Report> {
  let lastReportAt = -Infinity;
  const report = await client.verify({
    onProgress({ checked, total }) {
      if (performance.now() - lastReportAt < PROGRESS_EVERY) return;
      lastReportAt = performance.now();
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

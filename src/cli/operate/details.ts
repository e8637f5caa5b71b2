import type { Client } from '../../client/client';
import type { Left } from '../../engine/erasure';
import type { Answer, Answered } from '../../commands/answer';
import type { Batched } from '../../commands/batch';
import type { Erased } from '../../commands/erase';
import type { Rechecked } from '../../commands/recheck';
import { needsPerson } from '../../domain/operation/outcome';
import { describeOutcome, describePause } from './describe';
import { table } from './terminal';

const ERASED_WHEN: Record<Left['why'], string> = {
  open: 'when it closes',
  flagged: 'when its flag is cleared',
  undelivered_hook: 'when its hook has been called',
};

/** What is printed under a command's message. It goes by the answer's shape, so most new commands need nothing here. */
export async function detailsOf(client: Client, given: Answer): Promise<string[]> {
  const answer = given as Answered | Batched | Erased | Rechecked;
  if ('status' in answer) {
    const next = answer.attention || needsPerson(answer) ? ['', `See: onceward show ${answer.operationId}`] : [];
    return [...describeOutcome(answer), ...next];
  }
  if ('results' in answer) return table(answer.results.map(({ operationId, message }) => [operationId, message]));
  if ('left' in answer) return describeLeft(answer.left);
  if ('rechecked' in answer && answer.rechecked > 0) {
    return ['Follow it with: onceward list --status unknown', ...(await client.pauses()).map(describePause)];
  }
  return [];
}

function describeLeft(left: Left[]): string[] {
  if (left.length === 0) return [];
  const rows = left.map(({ operationId, tenant, status, why, scheduled }) => {
    const when = scheduled ? ERASED_WHEN[why] : 'by a later prune, once it has been closed long enough';
    return [operationId, tenant, status, when];
  });
  return table([['OPERATION', 'TENANT', 'STATUS', 'WILL BE ERASED'], ...rows]);
}

// Errors as real libraries gave them, one a line, without their stacks and requests. Most were provoked, against a real
// database or browser or a stand-in for the provider. Those of Prisma and FastMCP 2 follow their source. The kinds are
// model-labelled.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Complaint, Ending } from '../../../src/domain/ending/evidence';

export interface RealError extends Ending {
  what: string;
  kind: Complaint['kind'];
  /** The error does not show its kind. Unclear is the one wrong answer that neither pages nor lets a duplicate by. */
  readAs?: 'unclear';
  input?: unknown;
}

export const realErrors: RealError[] = readdirSync(__dirname)
  .filter((file) => file.endsWith('.jsonl'))
  .flatMap((file) => readFileSync(join(__dirname, file), 'utf8').trim().split('\n'))
  .map((line) => JSON.parse(line) as RealError);

/** An MCP result of these texts. */
export function said(...texts: string[]): object {
  return { content: texts.map((text) => ({ type: 'text', text })) };
}

export function saidAsError(...texts: string[]): object {
  return { ...said(...texts), isError: true };
}

// What is known of the objects that an operation has at the provider. Reports of them come late, twice and in any
// order.
import type { Confirmed, Event, ResultProblem, Success } from './events';

/**
 * An object's status moves along this list, so the order in which reports come makes no difference. It goes back only
 * when a person corrects a person.
 */
const PROGRESS = ['processing', 'succeeded', 'failed'] as const;
export type ObjectStatus = (typeof PROGRESS)[number];

export interface ProviderObject {
  /** Missing until a report names it. */
  id?: string;
  status: ObjectStatus;
  processingSince?: number;
  hasResult?: boolean;
  resultProblem?: ResultProblem;
  /** The person who reported its failure, unless the provider has too. */
  failedBy?: string;
  /** It has failed, and has since been reported as done. */
  disputed?: true;
  /** The event whose details hold its result, or why it failed. */
  detailSeq: number;
}

type Objects = readonly ProviderObject[];
export type ObjectReport = Success & Pick<Confirmed, 'by' | 'failure'>;

/** The object that the operation's status follows. There is more than one only where a promise was broken. */
export function leadingObject(objects: Objects): ProviderObject | undefined {
  const first = (status: ObjectStatus): ProviderObject | undefined => objects.find((one) => one.status === status);
  return first('succeeded') ?? first('processing') ?? objects[0];
}

/** The known object that a report is about. An object with no ID yet takes the first ID that is reported. */
export function objectNamed(objects: Objects, objectId: string | undefined): ProviderObject | undefined {
  if (objectId === undefined) return leadingObject(objects);
  return objects.find(({ id }) => id === objectId || id === undefined);
}

export const statusIn = ({ processing }: Success): ObjectStatus => (processing ? 'processing' : 'succeeded');

/** The first report of each status stands. A later one may add a missing result, or put the provider's word for a person's. */
function supersedes(known: ProviderObject, status: ObjectStatus, { hasResult, by, failure }: ObjectReport): boolean {
  if (failure === 'corrected') return true;
  if (status === 'failed' && known.failedBy !== undefined) return by === undefined;
  if (status === known.status) return hasResult === true && !known.hasResult;
  return PROGRESS.indexOf(status) > PROGRESS.indexOf(known.status);
}

/** Whether a report would change what is known. */
export function addsTo(objects: Objects, status: ObjectStatus, report: ObjectReport): boolean {
  const known = objectNamed(objects, report.objectId);
  return !known || (known.id ?? report.objectId) !== known.id || supersedes(known, status, report);
}

export function withReport(objects: Objects, status: ObjectStatus, event: Event & ObjectReport): ProviderObject[] {
  const { objectId, hasResult, resultProblem, by, failure, seq, at } = event;
  const known = objectNamed(objects, objectId);
  const id = known?.id ?? objectId;
  const processingSince = status === 'processing' ? (known?.processingSince ?? at) : undefined;
  const reported: ProviderObject = { id, status, processingSince, hasResult, resultProblem, detailSeq: seq };
  if (status === 'failed' && by !== undefined) reported.failedBy = by;
  if (!known) return [...objects, reported];
  const kept: ProviderObject = { ...known, id, ...(failure === 'disputed' && { disputed: true }) };
  return objects.with(objects.indexOf(known), supersedes(known, status, event) ? reported : kept);
}

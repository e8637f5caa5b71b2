// What is known of the objects that an operation has at the provider. Reports of them come late, twice and in any
// order.
import type { Event, ResultProblem, Success } from './events';

/** An object's status only ever moves along this list, so the order in which reports come makes no difference. */
const PROGRESS = ['processing', 'succeeded', 'failed'] as const;
export type ObjectStatus = (typeof PROGRESS)[number];

export interface ProviderObject {
  /** Missing until a report names it. */
  id?: string;
  status: ObjectStatus;
  processingSince?: number;
  hasResult?: boolean;
  resultProblem?: ResultProblem;
  /** The event whose details hold its result, or why it failed. */
  detailSeq: number;
}

type Objects = readonly ProviderObject[];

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

/** The first report of each status stands. A later one may only add a result that was missing. */
function supersedes(known: ProviderObject, status: ObjectStatus, { hasResult }: Success): boolean {
  if (status === known.status) return hasResult === true && !known.hasResult;
  return PROGRESS.indexOf(status) > PROGRESS.indexOf(known.status);
}

/** Whether a report would change what is known. */
export function addsTo(objects: Objects, status: ObjectStatus, report: Success): boolean {
  const known = objectNamed(objects, report.objectId);
  return !known || (known.id ?? report.objectId) !== known.id || supersedes(known, status, report);
}

export function withReport(objects: Objects, status: ObjectStatus, event: Event & Success): ProviderObject[] {
  const { objectId, hasResult, resultProblem, seq, at } = event;
  const known = objectNamed(objects, objectId);
  const id = known?.id ?? objectId;
  const processingSince = status === 'processing' ? (known?.processingSince ?? at) : undefined;
  const reported: ProviderObject = { id, status, processingSince, hasResult, resultProblem, detailSeq: seq };
  if (!known) return [...objects, reported];
  return objects.with(objects.indexOf(known), supersedes(known, status, event) ? reported : { ...known, id });
}

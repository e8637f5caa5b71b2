// One observed call for which the guard would have made a difference, as a reader sees it.
import { stringify } from 'safe-stable-stringify';
import type { Actor } from '../../domain/action/definition';
import type { KeptRequest } from '../../domain/ending/evidence';
import type { CallRow, ListedFinding, Stop } from '../../ledger/lists/observed/calls';
import { endingOf, explain } from './explain';

export interface ObservedCall {
  id: string;
  tool: string;
  at: number;
  /** How it really ended. It is `pending` while the tool runs. */
  status: CallRow['status'];
  /** The same for a person, with the tool's own words. */
  ending: string;
  /** Its HTTP writes. */
  requests?: KeptRequest[];
  toolCallId?: string;
  /** Its personal data is gone, which is all of the fields below. */
  erased: boolean;
  conversationId?: string;
  requestId?: string;
  actor?: Actor;
  input?: unknown;
  /** In place of an `input` that was too long to keep: the start of its JSON, and the length of the whole. */
  inputStart?: string;
  inputLength?: number;
}

export interface Finding {
  tenant: string;
  call: ObservedCall;
  /** What the guard would have done, and why, for a person. */
  headline: string;
  why: string;
  /** What the model would have been told, in short. */
  told: string;
  /** Absent if the call would have run. */
  stopped?: Stop;
  /** The earlier call because of which it would have been stopped. */
  inWay?: ObservedCall;
  /** The fields in which the two inputs differ, if both are known. */
  differsIn?: string[];
  paged: boolean;
  resends: number;
}

const MOST_DIFFERENCES = 20;

export function findingOf(row: ListedFinding): Finding {
  const { tenant, stopped, pages: paged, resends } = row;
  const call = callOf(row.call);
  const inWay = row.inWay && callOf(row.inWay);
  const differsIn = inWay?.tool === call.tool && differences(call.input, inWay.input);
  return {
    tenant,
    call,
    ...explain(row),
    ...(stopped && { stopped }),
    ...(inWay && { inWay }),
    ...(differsIn && { differsIn: differsIn.slice(0, MOST_DIFFERENCES) }),
    paged,
    resends,
  };
}

export function callOf(row: CallRow): ObservedCall {
  const { id, tool, at, requests, toolCallId, envelope, input, inputLength } = row;
  const { actor, conversationId, requestId } = JSON.parse(envelope ?? '{}') as Partial<ObservedCall>;
  return {
    id,
    tool,
    at,
    status: row.neverEnded ? 'unknown' : row.status,
    ending: endingOf(row),
    ...(requests && { requests }),
    ...(toolCallId !== null && { toolCallId }),
    erased: envelope === null,
    ...(envelope !== null && { conversationId, requestId, actor }),
    ...(input !== null && inputOf(input, inputLength ?? 0)),
  };
}

function inputOf(text: string, length: number): Partial<ObservedCall> {
  return text.length < length ? { inputStart: text, inputLength: length } : { input: JSON.parse(text) };
}

export const fieldsOf = (input: unknown): Map<string, unknown> | undefined =>
  typeof input === 'object' && input !== null && !Array.isArray(input) ? new Map(Object.entries(input)) : undefined;

/** The top-level fields whose values differ, if both inputs are objects. */
export function differences(a: unknown, b: unknown): string[] | undefined {
  const [ours, theirs] = [fieldsOf(a), fieldsOf(b)];
  if (!ours || !theirs) return undefined;
  const names = new Set([...ours.keys(), ...theirs.keys()]);
  return [...names].filter((name) => stringify(ours.get(name)) !== stringify(theirs.get(name)));
}

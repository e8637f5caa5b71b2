import type { Event } from './events';

/** Something that reached an operation without changing it. Like sightings are counted together. */
export interface Evidence {
  kind: 'repeat' | 'conflict' | 'held' | 'fence_lost';
  /** The tool-call ID, empty if there was none; for `fence_lost`, the attempt's number. */
  ref: string;
  count: number;
  firstAt: number;
  lastAt: number;
}

export type Layer = 'transport' | 'agent_loop' | 'delivery' | 'replay';

/** A lead, not a proof. */
export interface Finding {
  layer: Layer;
  summary: string;
  /** Where to look. */
  next: string;
  attempt?: number;
  toolCallIds?: string[];
}

const NEXT: Record<Layer, string> = {
  transport: "Turn off the retries of the SDK or HTTP client inside the action's execute.",
  agent_loop: "Read the agent's transcript: what did the model see after its first call?",
  delivery: "Read the workflow's history in Temporal for a timeout, a reset or a worker that stopped.",
  replay: 'Look for a resumed run, a redelivered job or retry middleware in front of the tool.',
};

/** Which layers tried to do the operation twice. */
export function diagnose(events: readonly Event[], evidence: readonly Evidence[]): Finding[] {
  const findings: Finding[] = [];
  const add = (layer: Layer, summary: string, more: Partial<Finding>): void => {
    findings.push({ layer, summary, next: NEXT[layer], ...more });
  };
  const of = (...kinds: Evidence['kind'][]): Evidence[] => evidence.filter(({ kind }) => kinds.includes(kind));

  for (const event of events) {
    if ('writes' in event && event.writes > 1) {
      const { attempt, writes } = event;
      add('transport', `Attempt ${attempt} sent ${writes} writes: with one method and URL, or after a redirect.`, {
        attempt,
      });
    } else if ('requests' in event && event.requests?.some(({ stopped }) => stopped)) {
      const { attempt } = event;
      add('transport', `Attempt ${attempt} tried to send a write again, and was stopped.`, { attempt });
    }
  }

  const first = events[0]?.type === 'claimed' ? events[0].toolCallId : undefined;
  const arrivals = new Map(first ? [[first, 1]] : []);
  for (const { ref, count } of of('repeat')) if (ref) arrivals.set(ref, (arrivals.get(ref) ?? 0) + count);
  if (arrivals.size > 1) {
    add('agent_loop', `${arrivals.size} tool calls asked for this one operation.`, {
      toolCallIds: [...arrivals.keys()],
    });
  }
  const refused = of('conflict', 'held');
  if (refused.length > 0) {
    const calls = refused.reduce((sum, { count }) => sum + count, 0);
    add('agent_loop', `Calls stopped because of this operation, as conflicts or holds: ${calls}.`, {
      toolCallIds: [...new Set(refused.map(({ ref }) => ref).filter(Boolean))],
    });
  }

  for (const { ref } of of('fence_lost')) {
    add('delivery', `More than one execution reached the fence for attempt ${ref}. Only one passed.`, {
      attempt: Number(ref),
    });
  }
  // Counted apart: a refused call with the first call's ID had other arguments or another request, so it is no replay.
  for (const [id, count] of [...arrivals, ...refused.map(({ ref, count }) => [ref, count] as const)]) {
    if (id && count > 1) add('replay', `Tool call ${id} arrived ${count} times.`, { toolCallIds: [id] });
  }
  return findings;
}

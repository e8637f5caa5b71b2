import { fingerprintOf } from '../../domain/action/fingerprint';
import type { Known } from '../../domain/admission/situation';
import { subjectsOfActor } from '../../domain/subject';
import type { Draft } from '../../ledger/admission/admit';
import { countUnresolved } from '../../ledger/operations/open';
import type { Envelope } from '../../ledger/operations/requests';
import type { PlacedCall } from '../../ledger/admission/situation';
import type { AdmitOptions } from './accept';
import { callerFor, type ParsedCall } from './call';
import { consult } from './consult';
import type { Context } from '../context';

/** What the ledger stores for a call, if it is new. */
export async function toDraft(
  context: Context,
  call: ParsedCall,
  placed: PlacedCall,
  way: AdmitOptions,
): Promise<Draft> {
  const { identity, database } = context.ledger;
  const { action, tenant, actor, metadata, toolCallId, conversationId, requestId, target, subjects = [] } = call;
  const { after = [], tx = database, turn } = way;
  const targetHash = placed.targets[0] as string;

  let needsApproval = false;
  if (action.needsApproval) {
    const caller = { ...callerFor(call, call.payloadText), unresolved: await countUnresolved(tx, targetHash) };
    needsApproval = Boolean(await consult(call, 'needsApproval', 'unavailable', () => action.needsApproval?.(caller)));
  }

  const envelope: Envelope = {
    key: call.key ?? way.key,
    target,
    actor,
    toolCallId,
    metadata,
    conversationId,
    requestId,
  };
  if (subjects.length > 0) envelope.subjects = subjects;
  const erasable = [...new Set([...subjects, ...(call.addresses ?? []), ...subjectsOfActor(actor)])];
  return {
    tenant,
    action: action.name,
    taskQueue: context.taskQueue,
    intent: (placed.actionKey ?? placed.callerKey)?.[0],
    generation: 0,
    namedBy: namedBy(placed),
    argumentsHash: call.argumentsHash,
    payloadHash: call.payloadHash,
    targetHash,
    about: call.about,
    actorHash: placed.actorHash,
    subjects: erasable.length > 0 ? erasable.map((subject) => identity.name('subject', tenant, subject)) : null,
    conversation: turn?.conversation ?? null,
    request: turn?.request ?? null,
    follows: null,
    envelope: JSON.stringify(envelope),
    payload: call.payloadText,
    arguments: call.argumentsText === call.payloadText ? null : call.argumentsText,
    fact: {
      type: 'claimed',
      policy: action.policy,
      needsApproval,
      hasApprovalRule: action.needsApproval !== undefined,
      after,
      toolCallId,
      schema: fingerprintOf(action.input),
    },
  };
}

function namedBy({ actionKey, callerKey }: PlacedCall): Known['namedBy'] {
  if (actionKey) return 'action';
  return callerKey ? 'caller' : 'turn';
}

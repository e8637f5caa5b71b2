import type { Edit } from './rules';
import type { Bounds, ScenarioName } from './scenarios';
import type { Property } from './world';

/** A safety rule, the edit that takes it out of the source, and what the search must then find. */
export interface KnockOut {
  rule: string;
  edit: Edit;
  scenario: ScenarioName;
  breaks: Property;
  /** Where the shortest counter-example needs more room than the scenario's quick bounds give. */
  bounds?: Partial<Bounds>;
}

const TWO = 'never two objects';
const NONE = 'none means none for ever';

const knockOut = (
  rule: string,
  [file, from, to]: [string, string, string],
  scenario: ScenarioName,
  breaks: Property,
  bounds?: Partial<Bounds>,
): KnockOut => ({ rule, edit: { file: `operation/${file}`, from, to }, scenario, breaks, bounds });

// prettier-ignore
export const knockOuts = [
  knockOut('The fence checks the rules again',
    ['decide', "if (step.kind !== 'execute') return [];", 'step.attempt = state.attempts.length + 1;'], 'no keys', TWO, { interventions: 0 }),
  knockOut('Nothing else starts or closes while an attempt is open',
    ['next-step', 'if (open) return', 'if (open && now >= open.deadline) return'], 'no keys', NONE),
  knockOut("Only the token's holder answers for an attempt",
    ['answers', 'candidate.token === token', 'candidate.number === attempt'], 'no keys', 'a success is never dropped'),
  knockOut('An expired attempt leaves doubt',
    ['evolve', "{ status: 'doubtful' }", "{ status: 'rejected' }"], 'no keys', NONE),
  knockOut('An uncertain answer leaves doubt',
    ['answers', "answer.kind === 'uncertain' || writes > 1", 'writes > 1'], 'no keys', NONE),
  knockOut('A refusal of a write that left twice leaves doubt',
    ['answers', "answer.kind === 'uncertain' || writes > 1", "answer.kind === 'uncertain'"], 'no keys', NONE),
  knockOut('Doubt outlives a later refusal',
    ['next-step', 'if (hasDoubt(state))', 'if (hasDoubt(state) && !state.attempts.at(-1).final)'], 'keys', NONE),
  knockOut('Doubt outlives a cancellation or a revoked permission',
    ['next-step', 'if (hasDoubt(state))', 'if (hasDoubt(state) && !state.barred)'], 'no keys', NONE),
  knockOut('Doubt outlives the last attempt',
    ['next-step', 'if (hasDoubt(state))', 'if (hasDoubt(state) && state.attempts.length < attemptLimit(state))'], 'keys', NONE),
  knockOut('No resend without keys',
    ['keys', "return 'no_keys'", 'return undefined'], 'no keys', TWO),
  knockOut('No resend once the key is spent',
    ['keys', "return 'key_spent'", 'return undefined'], 'keys', TWO, { interventions: 0 }),
  knockOut('No resend once the key has expired',
    ['keys', "return 'key_expired'", 'return undefined'], 'keys', TWO, { interventions: 0 }),
  knockOut("A resend's deadline, not its start, must fall in the window",
    ['keys', 'at + state.policy.timeout > window.until', 'at > window.until'], 'keys', TWO, { interventions: 0 }),
  knockOut("The window's last tenth is not used",
    ['keys', 'USABLE_SHARE = 0.9', 'USABLE_SHARE = 1'], 'keys', TWO, { interventions: 0 }),
  knockOut('The window runs from the first attempt under the key',
    ['keys', 'state.attempts.find(', 'state.attempts.findLast('], 'keys', TWO, { attempts: 3, interventions: 0 }),
  knockOut('A resend keeps its key',
    ['keys', 'if (!worn) return last.key;', ''], 'keys', TWO, { interventions: 0 }),
  knockOut('A lookup that finds nothing is no proof unless the contract says so',
    ['answers', 'absenceProvenAfter ?? Infinity', 'absenceProvenAfter ?? 0'], 'no keys, lookup', NONE),
  knockOut('Proof of absence waits out the lag',
    ['answers', 'deadline + wait <= startedAt', 'deadline <= startedAt'], 'no keys, proof of absence', NONE),
  knockOut("A lookup's start counts, not its end",
    ['decide', 'recordLookup(state, command)', 'recordLookup(state, { ...command, startedAt: now })'], 'no keys, proof of absence', NONE),
  knockOut('A failed lookup proves nothing',
    ['answers', '!failed && ', ''], 'no keys, proof of absence', NONE),
  knockOut('A looser contract is not adopted',
    ['decide', 'tighten(state.policy, command.policy)', 'command.policy'], 'contract loosened', NONE),
  knockOut('A stricter contract is adopted',
    ['decide', 'tighten(state.policy, command.policy)', 'state.policy'], 'contract corrected', NONE),
  knockOut('"It did not happen" waits for the settle time',
    ['decisions', 'now < settledAt(state)', 'false'], 'no keys', NONE),
  knockOut('No decision against an attempt in flight',
    ['decisions', "open && decision !== 'executed'", 'false'], 'no keys', NONE),
  knockOut('A stale decision is refused',
    ['decisions', 'if (attempt !== latest)', 'if (false)'], 'no keys', NONE),
  knockOut('The lookup runs once more before a decision takes effect',
    ['next-step', "decision.decision !== 'abandon' && owesLookup(state)", 'false'], 'careless operator', NONE),
  knockOut('A lookup begun before the decision is not that lookup',
    ['evolve', 'event.basis >= since', 'true'], 'careless operator', NONE),
  knockOut('An abandoned operation is not called failed',
    ['next-step', "why === 'abandoned' ? why : ", ''], 'no keys', NONE),
  knockOut('Only word of an object is a success',
    ['evolve', "...(decision === 'executed' && succeeded(state, event))", '...succeeded(state, event)'], 'no keys', 'happened means one'),
  knockOut('Nothing is sent before approval',
    ['next-step', 'if (state.awaitsApproval)', 'if (false)'], 'approval', 'nothing is sent without leave'),
  knockOut('No resend after a cancellation',
    ['next-step', '?? state.barred ', ''], 'keys', 'nothing is sent without leave'),
  knockOut('A late success is recorded',
    ['answers', 'if (own?.answered)', 'if (own?.answered || state.closed)'], 'no keys', 'a success is never dropped'),
  knockOut('A success that the ledger lost in a restore is recorded',
    ['answers', 'if (!own) return recordSuccess', 'if (!own) return [] ?? recordSuccess'], 'restored ledger', 'a success is never dropped'),
  knockOut('A success that contradicts a decision is flagged',
    ['answers', 'return contradicts(state, attempt)', 'return false'], 'broken contract', 'a surprise is flagged'),
  knockOut('A restore is doubt',
    ['state', 'state.restored !== undefined || ', ''], 'restored ledger', NONE),
  knockOut('No resend after a restore',
    ['next-step', "if (state.restored) return 'restored';", ''], 'restored ledger', TWO, { attempts: 3 }),
  knockOut("After a restore, a key's window runs from before what was lost",
    ['keys', 'state.lostSince ?? Infinity', 'Infinity'], 'restore lost an attempt', TWO),
  knockOut('Doubt with no move left asks for a person',
    ['next-step', "record({ type: 'operator_needed', why })", "{ kind: 'wait' }"], 'no keys', 'nothing is stuck'),
  knockOut('Lookups for proof are bounded',
    ['next-step', 'count <= Math.max(retry.maxAttempts, 3)', 'true'], 'no keys, proof of absence', 'nothing is stuck'),
  knockOut("An open attempt expires at its deadline",
    ['next-step', "record({ type: 'attempt_expired', attempt: open.number })", "{ kind: 'wait' }"], 'no keys', 'nothing is stuck'),
];

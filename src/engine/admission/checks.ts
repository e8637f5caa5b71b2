// Asks the action's own functions about a call: its schema, `target`, `key`, `subjects`, `authorize` and `needsApproval`.
import { z } from 'zod';
import type { Caller } from '../../domain/action/definition';
import { invalidInput } from '../../domain/action/input';
import { payloadFor } from '../../domain/action/payload';
import { clipMessage } from '../../domain/action/receipt';
import { followsPerson } from '../../domain/admission/settings';
import { FaultyRule, messageOf, OncewardError, parse, type ErrorCode } from '../../domain/errors';
import { name } from '../../domain/fields';
import { mayBeRounded, toJsonText } from '../../domain/json';
import { parsingOf } from '../../domain/size';
import { spellingsOf } from '../../domain/subject';
import { countUnresolved } from '../../ledger/operations/open';
import type { Context } from '../context';
import { TIMED_OUT, within } from '../deadline';
import { intentsOf, type Call } from './call';

export type ParsedCall = Call & { payloadText: string; payloadHash: string; target: string; subjects: string[] };

/** The one parse whose result is kept: what it gives is what every attempt sends. */
export async function parseCall(context: Context, call: Call): Promise<ParsedCall> {
  const { identity } = context.ledger;
  const { action, tenant } = call;
  const { payloadText, payloadHash } =
    call.payloadText === undefined
      ? await parseArguments(context, call)
      : { payloadText: call.payloadText, payloadHash: call.argumentsHash };

  const target = await askRule(context, call, 'target', payloadText);
  const key = action.key && (await askRule(context, call, 'key', payloadText));
  const declared = action.subjects ? await askRule(context, call, 'subjects', payloadText) : [];
  // A whole tool's target is its name.
  const targets = call.actions.map((name) => identity.target(tenant, name, action.untargeted ? name : target));
  const holdsPerson = call.turn?.actorHash !== undefined && followsPerson(action);
  return {
    ...call,
    payloadText,
    payloadHash,
    target,
    targets,
    key: key ?? call.key,
    actionKey: intentsOf(context, call, key),
    actorHash: holdsPerson ? identity.actor(targets[0] as string, call.actor) : undefined,
    subjects: [...new Set([...(call.subjects ?? []), ...declared].flatMap(spellingsOf))],
  };
}

async function parseArguments(
  { ledger }: Context,
  call: Call,
): Promise<Pick<ParsedCall, 'payloadText' | 'payloadHash'>> {
  const { input } = call.action;
  const given: unknown = JSON.parse(call.argumentsText);
  const parsing = parsingOf(given, call.argumentsText);
  const parsed = await consult(call, 'schema', 'invalid_input', () => input.safeParseAsync(given, parsing));
  if (!parsed.success) throw invalidInput(input, parsed.error);
  const payloadText = toJsonText(parsed.data, 'input after parsing');
  const payloadHash = payloadText === call.argumentsText ? call.argumentsHash : ledger.identity.content(parsed.data);
  return { payloadText, payloadHash };
}

/** Each check gets copies of its own, because it may change what it is given. */
function callerFor({ tenant, actor }: Call, payloadText: string): Caller<unknown> {
  return { tenant, actor: structuredClone(actor), input: JSON.parse(payloadText) };
}

export async function authorize(call: Call, payloadText: string): Promise<void> {
  const { action } = call;
  if (!action.authorize) return;
  // A check that could not be made says nothing about an earlier call with this key, hence `unavailable`.
  if (await consult(call, 'authorize', 'unavailable', () => action.authorize?.(callerFor(call, payloadText)))) return;
  throw new OncewardError('not_authorized', `This caller is not authorized to run ${action.name}.`);
}

export async function needsApproval({ ledger }: Context, call: ParsedCall): Promise<boolean> {
  const { action, tx = ledger.database } = call;
  if (!action.needsApproval) return false;
  const unresolved = await countUnresolved(tx, call.targets[0] as string);
  const caller = { ...callerFor(call, call.payloadText), unresolved };
  return Boolean(await consult(call, 'needsApproval', 'unavailable', () => action.needsApproval?.(caller)));
}

function numberAsText(value: unknown): unknown {
  return typeof value === 'bigint' || (Number.isFinite(value) && !mayBeRounded(value)) ? String(value) : value;
}

const SCHEMAS = {
  target: z.preprocess(numberAsText, z.string().min(1, 'must not be empty')),
  key: z.preprocess(numberAsText, name),
  subjects: z.array(z.preprocess(numberAsText, name)).max(1000),
};

type Names = { [Rule in keyof typeof SCHEMAS]: z.output<(typeof SCHEMAS)[Rule]> };

/** Asks one rule. It gets a payload of its own, because it may change what it is given. */
async function askRule<Asked extends keyof Names>(
  { logger }: Context,
  call: Call,
  rule: Asked,
  payloadText: string,
): Promise<Names[Asked]> {
  const { action } = call;
  try {
    const answer = await consult(call, rule, 'invalid_input', () => action[rule]?.(payloadFor(action, payloadText)));
    return parse(SCHEMAS[rule], answer, rule) as Names[Asked];
  } catch (error) {
    if (error instanceof OncewardError && error.code === 'unavailable') throw error;
    const { cause } = error as Error;
    // Not the message of a throw, which may quote the arguments.
    const { name, stack } = Object(cause) as Partial<Error>;
    const fault =
      cause === undefined ? { error: messageOf(error) } : { error: name, at: String(stack).match(/^ {4}at .*/gm) };
    logger.error(
      { action: action.name, rule, ...fault },
      `A call was refused because its ${rule} failed. Fix that function`,
    );
    throw new FaultyRule(rule, messageOf(error), { cause });
  }
}

/**
 * Runs one of the action's own functions. Whatever it throws becomes an error with `code`. If it hangs, nothing is
 * known of the call, which is `unavailable`.
 */
async function consult<T>({ patience }: Call, what: string, code: ErrorCode, run: () => T | Promise<T>): Promise<T> {
  let answer: T | typeof TIMED_OUT;
  try {
    answer = await within(patience, () => run());
  } catch (cause) {
    throw new OncewardError(code, `The action's ${what} threw: ${clipMessage(messageOf(cause))}`, { cause });
  }
  if (answer !== TIMED_OUT) return answer;
  throw new OncewardError('unavailable', `The action's ${what} did not answer within ${patience / 1000} s.`);
}

// What an action's `target`, `key` and `subjects` make of a call.
import { z } from 'zod';
import { FaultyRule, messageOf, OncewardError, parse } from '../../domain/errors';
import { name } from '../../domain/fields';
import { mayBeRounded } from '../../domain/json';
import type { FrozenCall } from './call';
import { consult } from './consult';
import type { Context } from '../context';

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
export async function askRule<Asked extends keyof Names>(
  { logger }: Context,
  call: FrozenCall,
  rule: Asked,
  payloadText: string,
): Promise<Names[Asked]> {
  const { action } = call;
  try {
    const answer = await consult(call, rule, 'invalid_input', () => action[rule]?.(JSON.parse(payloadText)));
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

// The application's actions and tools, in its two versions. Callers of both give dollars, and providers take cents.
import { z } from 'zod';
import { defineAction, type Action, type ToolRule } from 'onceward';
import type { CurrentAttempt } from '../../src/engine/wire/outgoing';
import type { ExecuteContext } from '../../src/domain/action/definition';
import { fakeAction } from 'onceward/testing';
import { DECLARED, lateness, LIMIT, NEEDS_APPROVAL, RETRY, TIMEOUT, type ContractName } from './contracts';

export type Version = 1 | 2;

const inDollars = z.object({ target: z.string(), amount: z.number(), note: z.string().optional() });
const inCents = inDollars.extend({ amount: z.number().transform((dollars) => dollars * 100) });
const withCurrency = inDollars.extend({ currency: z.string().default('usd') });

export type Arguments = z.input<typeof inDollars>;
type Payload = Arguments & { currency?: string };

/** How a version reads a call, and what it sends for it. Code that is given the other's payload sends a wrong request. */
function codeOf(
  name: ContractName,
  version: Version,
): { input: z.ZodType<Payload>; toBody(payload: Payload): Payload } {
  if (version === 2 && name === 'new_units') {
    return { input: inCents, toBody: ({ target, amount, note }) => ({ target, amount, currency: 'usd', note }) };
  }
  if (version === 2 && name === 'new_default') {
    return {
      input: withCurrency,
      toBody: ({ target, amount, currency, note }) => ({ target, amount: amount * 100, currency, note }),
    };
  }
  return {
    input: inDollars,
    toBody: ({ target, amount, note }) => ({ target, amount: amount * 100, currency: 'usd', note }),
  };
}

/** The two ways to write to one provider. */
export interface Ways {
  action: Action;
  /** What the tool does. */
  send(input: Arguments, attempt: CurrentAttempt): Promise<{ objectId?: string }>;
  rule: ToolRule<Arguments>;
}

export function waysTo(
  name: ContractName,
  url: string,
  { freeze, version }: { freeze: number; version: Version },
): Ways {
  const { keyRetention, lookup: hasLookup, provesAbsence } = DECLARED[name];
  const settleTime = lateness(freeze);
  const contract = { keyRetention, settleTime, absenceProvenAfter: provesAbsence && settleTime };
  const { execute, lookup, output } = fakeAction({ url, lookup: hasLookup, contract, timeout: TIMEOUT });
  const { input, toBody } = codeOf(name, version);
  const shared = { contract, lookup, timeout: TIMEOUT };
  const target = (payload: Payload) => payload.target;

  const action = defineAction<typeof input, unknown, unknown>({
    ...shared,
    name,
    input,
    output,
    target,
    retry: RETRY,
    limit:
      name === 'limited' ? { concurrency: LIMIT.concurrency, rate: `${LIMIT.perSecond}/s`, per: 'action' } : undefined,
    needsApproval: (caller) => caller.input.note === NEEDS_APPROVAL,
    execute: (payload, context) => execute(toBody(payload), context),
  });
  return {
    action,
    send: (given, attempt) => execute(toBody(given), attempt as ExecuteContext),
    // A tool that promises nothing has no `target` either, as when it is given no rule.
    rule: name === 'nothing' ? shared : { ...shared, target },
  };
}

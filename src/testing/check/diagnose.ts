import { messageOf } from '../../domain/errors';
import type { Outcome } from '../../domain/operation/outcome';
import type { Probe, Sent } from './probe';

/** How one trial ended. */
interface Ending {
  outcomes: Outcome[];
  objects: number;
  expected: number;
  hasKeys: boolean;
}

/** Says what the action did wrong: the causes, or if none is known, the symptom. */
export function diagnose(probe: Probe, ending: Ending): string[] {
  const causes = [resentByItself(probe, ending), deniedAnEffect(probe), ...probe.problems].filter(
    (cause) => cause !== undefined,
  );
  if (causes.length > 0) return causes;

  const { objects, expected, outcomes } = ending;
  if (objects > expected) return [whyTwice(probe, ending)];
  if (objects < expected) return ['The action reported a success, but countObjects shows no new object for it.'];
  const denied = outcomes.find(({ effect, error }) => effect === 'none' && error?.code !== 'failed_at_provider');
  return denied ? [`The object exists, but the operation ended ${denied.status}.`] : [];
}

function resentByItself({ sent }: Probe, { objects, expected }: Ending): string | undefined {
  const repeats = ({ writes }: Sent): boolean =>
    new Set(writes.map(({ method, path, body }) => `${method} ${path} ${body}`)).size < writes.length;
  const advice = 'Turn off the retries of the SDK or HTTP client inside it.';
  if (sent.some(repeats) || (objects > expected && sent.length === expected)) {
    return `One call of execute sent its write more than once. ${advice}`;
  }
  if (!sent.some(({ stoppedResend }) => stoppedResend)) return undefined;
  return `One call of execute tried to send its write again. Onceward stopped that, but cannot stop every resend. ${advice}`;
}

function deniedAnEffect({ sent: [first], replyLost }: Probe): string | undefined {
  const error = replyLost && first?.end && 'error' in first.end ? first.end.error : undefined;
  if ((error as Error | undefined)?.name !== 'NoEffectError') return undefined;
  return `execute threw NoEffectError (${messageOf(error)}), but the provider had made the object. A timeout, a closed connection or a 5xx proves nothing: let such errors through.`;
}

function whyTwice({ sent }: Probe, { hasKeys }: Ending): string {
  const [first, second] = sent.map(({ writes }) => writes.at(-1));
  const opening = 'A resend made a second object';
  if (!hasKeys) return `${opening}, after the lookup had missed the first. Lengthen or remove \`absenceProvenAfter\`.`;
  if (!first || !second)
    return `${opening}. Send \`idempotencyKey\` with every attempt, or declare \`contract: 'none'\`.`;

  // By name, because a first attempt's key is the operation's ID, which a lookup's marker also holds.
  const keyHeaders = Object.keys(second.headers).filter((name) => /idempot|request-?id|dedup/.test(name));
  const changed = keyHeaders.filter((name) => first.headers[name] !== second.headers[name]);
  if (changed.length > 0) {
    return `${opening}, because each attempt has a new key (in ${changed.join(', ')}). Send \`idempotencyKey\` as it is given.`;
  }
  if (keyHeaders.length === 0 && !/idempot/i.test(first.path + first.body)) {
    return `${opening}. The contract declares keys, but \`idempotencyKey\` is in no header or field that is named like a key. Send it, or declare \`contract: 'none'\`.`;
  }
  return `${opening}, although both carried a key. Either it is not \`idempotencyKey\`, or the provider does not read it there, or forgets it sooner than \`keyRetention\` says.`;
}

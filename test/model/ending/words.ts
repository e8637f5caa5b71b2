// What a tool may say as it ends, and what rules its author may have written.
import type { ToolRule } from '../../../src/agents/tools/rules';
import type { Evidence } from '../../../src/domain/ending/judge';

export interface Word extends Pick<Evidence, 'ending' | 'said' | 'interrupted'> {
  label: string;
  /** The error is that of a wrapped tool which this one called. */
  isFromInnerTool?: boolean;
  /** The tool does not claim to have done its work. */
  complains?: boolean;
  /** It may have written where nobody can see, as to a database: by its own account, or at a point that nobody knows. */
  unseen?: 'claimed' | 'unclear' | 'cut off';
  /** It neither throws nor sets `isError`. */
  isSoft?: boolean;
}

/** Any library may call its errors retryable. */
const throws = (message: string, name = 'Error') => ({
  ending: { error: Object.assign(new Error(message), { name, retryable: name !== 'Interrupt' }) },
  complains: true,
});
const marked = (text: string) => ({ ending: { result: { isError: true, content: [{ type: 'text', text }] } } });

export const WORDS: Word[] = [
  { label: 'returns what it made', ending: { result: { id: 're_1' } }, unseen: 'claimed', isSoft: true },
  { label: 'returns a sentence', ending: { result: 'That is all.' }, isSoft: true },
  { label: 'throws "no such order"', ...throws('No such order') },
  { label: 'throws "could not save"', ...throws('Could not save'), unseen: 'unclear' },
  { label: 'throws "timed out"', ...throws('The request timed out'), unseen: 'cut off' },
  { label: 'returns "not found" with isError', ...marked('Order not found'), complains: true },
  { label: 'returns "timed out" with isError', ...marked('It timed out'), complains: true, unseen: 'cut off' },
  {
    label: 'returns a 504 as JSON text',
    ...{ ending: { result: '{"status":504,"message":"Gateway Timeout"}' }, complains: true },
    ...{ unseen: 'cut off', isSoft: true },
  },
  { label: 'throws NoEffectError', ...throws('Could not save', 'NoEffectError'), said: 'no_effect' },
  {
    label: "lets an inner tool's NoEffectError through",
    ...throws('Could not save', 'NoEffectError'),
    isFromInnerTool: true,
    unseen: 'unclear',
  },
  {
    label: 'throws UncertainError',
    ...throws('No such order', 'UncertainError'),
    said: 'uncertain',
    unseen: 'cut off',
  },
  { label: 'pauses its run', ...throws('Interrupt', 'Interrupt'), interrupted: true },
];

/** A rule as it is written, and what its author means by it. */
export type ToolRules = Pick<Evidence, 'isStrict' | 'noEffect'> & { label: string; rule: ToolRule };

const faulty = () => {
  throw new TypeError('It expected a result');
};

export const TOOL_RULES: ToolRules[] = [
  { label: 'no rules', rule: {}, isStrict: false },
  { label: 'a key', rule: { key: () => 'key' }, isStrict: true },
  { label: 'a target', rule: { target: () => 'target' }, isStrict: true },
  { label: 'a contract', rule: { contract: 'none' }, isStrict: true },
  { label: 'a lookup', rule: { lookup: async () => undefined }, isStrict: true },
  { label: 'a noEffect that names this ending', rule: { noEffect: () => true }, isStrict: false, noEffect: true },
  { label: 'a noEffect that does not name it', rule: { noEffect: () => false }, isStrict: false, noEffect: false },
  { label: 'a noEffect that throws', rule: { noEffect: faulty }, isStrict: false, noEffect: false },
  { label: 'an async noEffect', rule: { noEffect: (async () => false) as never }, isStrict: false, noEffect: false },
];

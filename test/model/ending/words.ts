// What a tool may say as it ends, and what rules its author may have written.
import type { Evidence } from '../../../src/domain/ending/judge';

export interface Word extends Pick<Evidence, 'ending' | 'said' | 'interrupted'> {
  label: string;
  /** The tool does not claim to have done its work. */
  complains?: boolean;
  /** It may have written where nobody can see, as to a database: by its own account, or at a point that nobody knows. */
  unseen?: 'claimed' | 'unclear' | 'cut off';
  /** It neither throws nor sets `isError`. */
  isSoft?: boolean;
}

const throws = (message: string) => ({ ending: { error: new Error(message) }, complains: true });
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
  { label: 'throws NoEffectError', ...throws('Could not save'), said: 'no_effect' },
  { label: 'throws UncertainError', ...throws('No such order'), said: 'uncertain', unseen: 'cut off' },
  { label: 'pauses its run', ...throws('Interrupt'), interrupted: true },
];

export type ToolRules = Pick<Evidence, 'isStrict' | 'noEffect'> & { label: string };

export const TOOL_RULES: ToolRules[] = [
  { label: 'no rules', isStrict: false },
  { label: 'a key, a target or a contract', isStrict: true },
  { label: 'a noEffect that names this ending', isStrict: false, noEffect: true },
  { label: 'a noEffect that does not name it', isStrict: false, noEffect: false },
];

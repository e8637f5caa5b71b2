import { holdsRefusal, isWrite, objectsOf, type Send } from './sends';

/** What the requests that left have done. */
export interface Truth {
  hasWrites: boolean;
  /** There is an object. */
  made: boolean;
  /** There may be one, of a request that has ended. */
  mayBeMade: boolean;
  /** The tool cannot know how many objects an item has, or its client was stopped as it tried again. */
  inDoubt: boolean;
  /** A write that may have been done was sent again, and no answer under its key has shown how it went. */
  isUnproven: boolean;
  isOpen: boolean;
  /** How many writes did nothing. */
  refusals: number;
  /** No write reached the provider's own code, so the same call may work later. */
  noneTaken: boolean;
  /** Of the last write. `noEffect` is written for the error of that one. */
  lastMade: boolean;
  lastHoldsRefusal: false | 'known API' | 'other API';
  /** The only object came of a 200 that could have held a refusal, and nothing followed it. */
  restsOnWord: boolean;
}

const hasEnded = ({ end }: Send) => !end.isOpen;

function hasUnprovenResend(tries: Send[]) {
  return tries.slice(0, -1).some(({ kind, key, end }, index) => {
    const isAnswered = tries.slice(index + 1).some((later) => later.key === key && later.end.status === 200);
    return end.made !== 'no' && (kind === 'PUT' || !isAnswered);
  });
}

export function truthOf(left: Send[], wasStopped: boolean, hasContract: boolean): Truth {
  const writes = left.filter(isWrite);
  const items = [...new Set(writes.map(({ item }) => item))].map((item) => writes.filter((one) => one.item === item));
  const ended = (tries: Send[]) => objectsOf(tries.filter(hasEnded), hasContract);
  const last = writes.at(-1);
  const made = writes.filter(({ end }) => end.made === 'yes');
  return {
    hasWrites: writes.length > 0,
    made: made.length > 0,
    mayBeMade: items.some((tries) => ended(tries).most > 0),
    inDoubt: wasStopped || items.map(ended).some(({ fewest, most }) => fewest !== most),
    isUnproven: items.some(hasUnprovenResend),
    isOpen: writes.some(({ end }) => end.isOpen),
    refusals: writes.filter(({ end }) => end.made === 'no').length,
    noneTaken: writes.length > 0 && writes.every(({ end }) => end.status === 429 || end.breaks === 'before leaving'),
    lastMade: last?.end.made === 'yes',
    lastHoldsRefusal:
      last !== undefined && holdsRefusal(last) && (last.kind === 'mutation' ? 'known API' : 'other API'),
    restsOnWord:
      made.length === 1 &&
      writes.every(({ item }) => item === made[0]!.item) &&
      made[0]!.kind === 'mutation' &&
      made[0] === left.findLast((one) => isWrite(one) || one.end.status || one.kind === 'GET'),
  };
}

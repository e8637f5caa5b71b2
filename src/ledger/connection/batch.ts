import DataLoader from 'dataloader';
import { wasRefused, type Queryable } from './database';

const MOST_ITEMS = 100;
/** Characters. A larger item goes alone, so that no statement is huge and no small item waits for a large one. */
const LARGE = 65_536;
/** How long items gather behind a statement that has not returned. */
const LONGEST_GATHERING = 5;

/** One statement for many items. It gives one result for each, in their order. */
type Run<Item, Result> = (db: Queryable, items: readonly Item[]) => Promise<Result[]>;

/**
 * Lets callers who come at once share a statement, and so a round trip and a commit. A lone caller does not wait.
 * Nothing is cached, and a statement begins only after all its callers have asked, so each sees what it would alone.
 */
export function batched<Item, Result>(
  run: Run<Item, Result>,
  sizeOf: (item: Item) => number = () => 0,
): (db: Queryable, item: Item) => Promise<Result> {
  const loaders = new WeakMap<Queryable, DataLoader<Item, Result>>();
  return (db, item) => {
    if (!db.isShared || sizeOf(item) > LARGE) return alone(run, db, item);
    if (!loaders.has(db)) loaders.set(db, createLoader(run, db));
    return (loaders.get(db) as DataLoader<Item, Result>).load(item);
  };
}

async function alone<Item, Result>(run: Run<Item, Result>, db: Queryable, item: Item): Promise<Result> {
  return (await run(db, [item]))[0] as Result;
}

function createLoader<Item, Result>(run: Run<Item, Result>, db: Queryable): DataLoader<Item, Result> {
  let inFlight = 0;
  let wasAlone = false;
  let gathering: (() => void)[] = [];
  let timer: NodeJS.Timeout | undefined;
  const dispatchAll = (): void => {
    clearTimeout(timer);
    const dispatches = gathering;
    gathering = [];
    for (const dispatch of dispatches) dispatch();
  };
  const schedule = (dispatch: () => void): void => {
    if (gathering.push(dispatch) > 1) return;
    if (inFlight > 0) timer = setTimeout(dispatchAll, LONGEST_GATHERING);
    // The rest of this turn of the event loop is worth waiting for only where callers have been coming together.
    else if (wasAlone) process.nextTick(dispatchAll);
    else setImmediate(dispatchAll);
  };

  const load = async (items: readonly Item[]): Promise<(Result | Promise<Result>)[]> => {
    inFlight++;
    try {
      return await run(db, items);
    } catch (error) {
      if (items.length === 1 || !wasRefused(error)) throw error;
      // Nothing was committed. Only the item at fault may fail.
      return items.map((item) => alone(run, db, item));
    } finally {
      wasAlone = items.length === 1;
      if (--inFlight === 0 && gathering.length > 0) setImmediate(dispatchAll);
    }
  };
  // DataLoader resolves each caller with its value, which may itself be a promise.
  return new DataLoader(load as DataLoader.BatchLoadFn<Item, Result>, {
    cache: false,
    maxBatchSize: MOST_ITEMS,
    batchScheduleFn: schedule,
  });
}

/** Whether no earlier item has this one's ID. One statement cannot write a row twice. */
export function isFirstWithId<Item extends { id: string }>(item: Item, index: number, items: readonly Item[]): boolean {
  return items.findIndex(({ id }) => id === item.id) === index;
}

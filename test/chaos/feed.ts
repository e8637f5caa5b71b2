import { LANES, type Intent, type Lane } from './intents';
import type { Stage } from './stage';
import { converse } from './user';

export const share = <Item>(items: Item[], index: number, shares: number) =>
  items.slice(Math.ceil((index * items.length) / shares), Math.ceil(((index + 1) * items.length) / shares));

/** Begins intents on time. A lane that falls behind, as in an outage, catches up later and holds up no other. */
export class Feed {
  private readonly lanes = new Map(LANES.map((lane) => [lane, { waiting: 0, fed: Promise.resolve() }]));

  constructor(private readonly stage: Stage) {}

  get isOver() {
    return [...this.lanes.values()].every(({ waiting }) => waiting === 0);
  }

  /** Spreads the intents evenly over a period that begins now. */
  add(name: Lane, intents: Intent[], period: number) {
    const { stage } = this;
    const lane = this.lanes.get(name)!;
    const began = Date.now();
    lane.waiting += intents.length;
    lane.fed = lane.fed.then(async () => {
      for (const [index, intent] of intents.entries()) {
        if (intent.batch !== intents[index - 1]?.batch) {
          await stage.pause(began + (index * period) / intents.length - Date.now());
          await stage.until(() => stage.queue.hasRoom(name), { every: 25 });
        }
        this.begin(intent);
        lane.waiting--;
      }
    });
    // It rejects only when the run is over.
    lane.fed.catch(() => {});
  }

  describe() {
    const waiting = [...this.lanes].map(([name, lane]) => `${lane.waiting} ${name}`).join(', ');
    return `${this.stage.queue.unfinished.size} jobs under way; to begin: ${waiting}`;
  }

  private begin(intent: Intent) {
    const { queue } = this.stage;
    if (intent.way !== 'key') queue.start(intent.target, () => converse(this.stage, intent));
    else queue.start(intent.target, () => queue.call(intent, 0));
    if (intent.habit === 'twice') queue.start(intent.target, () => queue.call(intent, 1));
  }
}

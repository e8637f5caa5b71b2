export const WORKFLOW_TASK_SLOTS = 200;

/** A local attempt holds a workflow-task slot. All actions may hold half of them, and one slow provider a quarter. */
export class Slots {
  readonly #held = new Map<string, number>();
  #total = 0;

  hasRoomFor(action: string): boolean {
    return this.#total < WORKFLOW_TASK_SLOTS / 2 && (this.#held.get(action) ?? 0) < WORKFLOW_TASK_SLOTS / 4;
  }

  /** Counts a slot as the action's until `work` ends. */
  hold<T>(action: string, work: Promise<T>): Promise<T> {
    this.#add(action, 1);
    return work.finally(() => this.#add(action, -1));
  }

  #add(action: string, slots: number): void {
    this.#held.set(action, (this.#held.get(action) ?? 0) + slots);
    this.#total += slots;
  }
}

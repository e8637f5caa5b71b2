import type { Quota } from '../ledger/jobs/notices';

/** How many calls one tenant may have under way, and how many that are not yet slow all tenants may have together. */
const SLOTS = 50;
const SLOW_AFTER = 1000;

/**
 * Limits the calls of one hook on one worker.
 *
 * A call takes a shared slot and one of its tenant's. It gives the shared one back when it turns slow, so calls that
 * hang cannot keep other tenants out, however many tenants hang. The total stays bounded, because only 50 calls can
 * turn slow each second, and each times out.
 */
export class HookSlots {
  readonly #holdingShared = new Set<Promise<void>>();
  readonly #countByTenant = new Map<string, number>();
  #onFreed?: () => void;

  get free(): number {
    return SLOTS - this.#holdingShared.size;
  }

  freeFor(tenant: string): number {
    return SLOTS - (this.#countByTenant.get(tenant) ?? 0);
  }

  /** Divides the free shared slots evenly among those of these tenants that have slots of their own left. */
  share(tenants: string[]): Quota[] {
    const takers = tenants.filter((tenant) => this.freeFor(tenant) > 0);
    const each = Math.floor(this.free / Math.max(takers.length, 1));
    return tenants.map((tenant) => ({ tenant, count: Math.min(each, this.freeFor(tenant)) }));
  }

  /** Counts a call until it ends. It must not reject. */
  add(tenant: string, call: Promise<void>): void {
    const freeShared = (): void => {
      this.#holdingShared.delete(call);
      this.#onFreed?.();
    };
    const timer = setTimeout(freeShared, SLOW_AFTER);
    this.#holdingShared.add(call);
    this.#count(tenant, 1);
    void call.finally(() => {
      clearTimeout(timer);
      this.#count(tenant, -1);
      freeShared();
    });
  }

  /** Resolves when a slot of either kind is given back, or after a second. One caller may wait at a time. */
  async nextFreed(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#onFreed = resolve;
      timer = setTimeout(resolve, SLOW_AFTER);
    });
    clearTimeout(timer);
  }

  #count(tenant: string, change: number): void {
    const count = (this.#countByTenant.get(tenant) ?? 0) + change;
    if (count === 0) this.#countByTenant.delete(tenant);
    else this.#countByTenant.set(tenant, count);
  }
}

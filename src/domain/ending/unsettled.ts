import { isOpen, isUnsure, leavesDoubt } from './fates';
import type { Exchange } from './request';
import { canBeStopped, haveOneKey, isResend, mayBeResend, settles } from './resends';
import { areIdentical } from './sameness';

export const MAX_REMEMBERED = 1000;

/** The writes of one attempt that a later request could repeat: those on their way, and those that ended in doubt. */
export class Unsettled {
  private readonly byAddress = new Map<string, Set<Exchange>>();
  private readonly remembered = new Set<Exchange>();
  /** The first doubt that there was no room for. From then on a resend cannot be told from a new write. */
  private overflow?: Exchange;

  constructor(private readonly hasKeys: boolean) {}

  add(exchange: Exchange): void {
    const { address } = exchange;
    this.byAddress.set(address, (this.byAddress.get(address) ?? new Set<Exchange>()).add(exchange));
  }

  /** Keeps a write that has ended, because its client may send it again. False if there is no room. */
  remember(exchange: Exchange): boolean {
    if (this.remembered.size >= MAX_REMEMBERED && !this.remembered.has(exchange)) {
      this.overflow ??= exchange;
      return false;
    }
    this.remembered.add(exchange);
    this.add(exchange);
    return true;
  }

  remove(exchange: Exchange): void {
    const others = this.byAddress.get(exchange.address);
    others?.delete(exchange);
    if (others?.size === 0) this.byAddress.delete(exchange.address);
    this.remembered.delete(exchange);
  }

  /** The writes that `later` may repeat, as far as can be told without its body. */
  suspectsFor(later: Exchange): Exchange[] {
    if (!canBeStopped(later, this.hasKeys)) return [];
    if (this.overflow) return [this.overflow];
    return this.beside(later).filter((each) => each.order.began < later.order.began && mayBeResend(each, later));
  }

  /** The writes that `later` repeats. */
  originalsOf(later: Exchange): Exchange[] {
    return this.suspectsFor(later).filter((earlier) => earlier === this.overflow || isResend(earlier, later));
  }

  /** Returns the doubts that this answer settles. */
  answered(later: Exchange, status: number): Exchange[] {
    if (leavesDoubt(status)) return [];
    const others = this.beside(later);
    for (const other of others)
      other.hasTwin ||= isOpen(other) && areIdentical(other, later) && !haveOneKey(other, later);
    return status < 300 ? others.filter((earlier) => isUnsure(earlier) && settles(earlier, later, this.hasKeys)) : [];
  }

  private beside(exchange: Exchange): Exchange[] {
    return [...(this.byAddress.get(exchange.address) ?? [])].filter((other) => other !== exchange);
  }
}

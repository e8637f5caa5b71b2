import { createHash } from 'node:crypto';
import { isUnsure } from './fates';
import type { Exchange } from './request';
import { invitesResend, isResend, mayBeResend, settles } from './resends';
import { addressOf } from './sameness';

const digestOf = (exchange: Exchange): string =>
  createHash('sha256').update(addressOf(exchange)).update(exchange.body.text, 'latin1').digest('base64');

/** The writes of one attempt that a later request could repeat. Only these keep their bodies and headers. */
export class Unsettled {
  private readonly byAddress = new Map<string, Set<Exchange>>();
  /** Digests of the writes that were accepted while another was on its way to the same address. */
  private readonly acceptedInCompany = new Set<string>();

  constructor(private readonly hasKeys: boolean) {}

  add(exchange: Exchange): void {
    const address = addressOf(exchange);
    this.byAddress.set(address, (this.byAddress.get(address) ?? new Set<Exchange>()).add(exchange));
  }

  remove(exchange: Exchange): void {
    const address = addressOf(exchange);
    const others = this.byAddress.get(address);
    others?.delete(exchange);
    if (others?.size === 0) this.byAddress.delete(address);
  }

  /** Lets go of a request that has ended, unless its client may send it again. */
  release(exchange: Exchange): void {
    if (invitesResend(exchange)) return;
    this.remove(exchange);
    exchange.body = { text: '', whole: false };
    exchange.headers = {};
  }

  suspectsFor(later: Exchange): Exchange[] {
    return this.beside(later).filter((earlier) => mayBeResend(earlier, later, this.hasKeys));
  }

  /** The write that `later` repeats. */
  originalOf(later: Exchange, suspects: Exchange[]): Exchange | undefined {
    // One that was answered while `later`'s body was being read has been let go.
    const remaining = this.byAddress.get(addressOf(later));
    return suspects.find(
      (earlier) =>
        remaining?.has(earlier) && isResend(earlier, later, () => this.acceptedInCompany.has(digestOf(earlier))),
    );
  }

  accept(later: Exchange): void {
    const others = this.beside(later);
    if (others.length > 0) this.acceptedInCompany.add(digestOf(later));
    for (const earlier of others) {
      if (isUnsure(earlier) && settles(earlier, later, this.hasKeys)) earlier.settledBy = later;
    }
  }

  private beside(exchange: Exchange): Exchange[] {
    return [...(this.byAddress.get(addressOf(exchange)) ?? [])].filter((other) => other !== exchange);
  }
}

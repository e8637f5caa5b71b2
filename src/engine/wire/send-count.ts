import { mayWrite, type Exchange } from '../../domain/ending/request';
import { setRecent } from '../../domain/ending/request-log';

/** The most times that one write may have left, by method and URL alone. Best effort, so it only adds doubt. */
export class SendCount {
  private readonly sends = new Map<string, number>();
  private highest = 0;
  private writeWasRedirected = false;
  /** Requests made since then that have had no answer. */
  private readonly unanswered = new WeakSet<Exchange>();
  private unansweredCount = 0;

  /** The request may leave. */
  add(request: Exchange): void {
    if (this.writeWasRedirected) {
      this.unanswered.add(request);
      this.unansweredCount++;
    }
    if (!mayWrite(request.method)) return;
    const sends = (this.sends.get(request.address) ?? 0) + 1;
    setRecent(this.sends, request.address, sends);
    this.highest = Math.max(this.highest, sends);
  }

  answered(request: Exchange, status: number): void {
    if (this.unanswered.delete(request)) this.unansweredCount--;
    if (status >= 300 && status < 400 && mayWrite(request.method)) this.writeWasRedirected = true;
  }

  get most(): number {
    // A write that was delivered, and then redirected to a closed port, looks to `execute` like a refused connection.
    return Math.max(this.highest, this.unansweredCount > 0 ? 2 : 0);
  }
}

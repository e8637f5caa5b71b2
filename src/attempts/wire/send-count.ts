const READS = new Set(['GET', 'HEAD', 'OPTIONS']);

/** The most times that one write may have left, by method and URL alone. Best effort, so it only adds doubt. */
export class SendCount {
  private readonly sends = new Map<string, number>();
  private readonly keys = new WeakMap<object, string>();
  private writeWasRedirected = false;
  /** Requests made since then that have had no answer. */
  private readonly unanswered = new Set<object>();

  add(request: { method: string }, url: string): void {
    if (this.writeWasRedirected) this.unanswered.add(request);
    if (READS.has(request.method)) return;
    const key = `${request.method} ${url}`;
    this.keys.set(request, key);
    this.sends.set(key, (this.sends.get(key) ?? 0) + 1);
  }

  /** The request was stopped before it left. */
  takeBack(request: object): void {
    this.unanswered.delete(request);
    const key = this.keys.get(request);
    if (key) this.sends.set(key, (this.sends.get(key) ?? 1) - 1);
  }

  answered(request: { method: string }, status: number): void {
    this.unanswered.delete(request);
    if (status >= 300 && status < 400 && !READS.has(request.method)) this.writeWasRedirected = true;
  }

  get most(): number {
    // A write that was delivered, and then redirected to a closed port, looks to `execute` like a refused connection.
    let most = this.unanswered.size > 0 ? 2 : 0;
    for (const count of this.sends.values()) most = Math.max(most, count);
    return most;
  }
}

// What can be seen of how a tool's call ended: the tool's own word, and the requests that it made.

/** What a tool gave back. It has one of the two fields. */
export interface Ending {
  error?: unknown;
  result?: unknown;
}

/** The tool says that something went wrong. */
export interface Complaint {
  /**
   * `cut_off`: the work stopped at a point that nobody knows. `plain`: the request itself was wrong. `unclear`: the words
   * do not say which.
   */
  kind: 'cut_off' | 'plain' | 'unclear';
  /** What the tool said, for the model and the timeline. */
  words: string;
}

/** A write that a tool was seen to make: an HTTP request, or a call of another wrapped tool or an action. */
export interface SeenWrite {
  /**
   * - `not_taken`: it never left, or was answered 429, so the same request may work later.
   * - `refused`: any other 4xx.
   * - `accepted`: a 2xx or 3xx.
   * - `answered`: the answer alone does not say, as with a 200 that can hold a refusal. The tool's word decides.
   * - `in_flight`: it had no answer yet when the tool ended.
   * - `unsure`: it left and then failed, or got a 5xx or a 408, and no resend has settled it.
   */
  fate: 'not_taken' | 'refused' | 'accepted' | 'answered' | 'in_flight' | 'unsure';
}

/** What the ledger keeps of a request. Never a path, a query, a header or a body: tokens travel in all four. */
export interface KeptRequest {
  method: string;
  host: string;
  /** Missing if no answer came. */
  status?: number;
  /** The provider's ID for the request. */
  requestId?: string;
  /** It repeated an unsure write, and was failed before it left. */
  stopped?: true;
}

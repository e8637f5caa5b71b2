/** The business says no, and has done nothing. The `status` is that of HTTP, or a command's exit code. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function insist(condition, status, message) {
  if (!condition) throw new Refusal(status, message);
}

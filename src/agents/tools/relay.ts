import { EventEmitter, on } from 'node:events';

/**
 * A streaming tool does its work as it is read, so it is read behind the fence, and its values are passed on from there.
 * It does not wait for whoever reads them, so it ends and is recorded even if they leave.
 */
export class Relay {
  readonly #channel = new EventEmitter();
  readonly #values = on(this.#channel, 'value', { close: ['end'] });

  send(value: unknown): void {
    this.#channel.emit('value', value);
  }

  /** The values that are sent until the call ends. */
  async *until(call: Promise<unknown>): AsyncGenerator<unknown, void> {
    void call.then(() => this.#channel.emit('end'));
    for await (const [value] of this.#values) yield value;
  }
}

// The hooks are close to the internals of Node and undici, which a new version may change.
import { subscribe } from 'node:diagnostics_channel';
import type { Watcher } from './watched';

const warned = new Set<string>();

/** Says once what cannot be done, and keeps the attempt from being judged as if all had been seen. */
export function noteBlind(watcher: Watcher | undefined, what: string): void {
  if (!watcher) return;
  watcher.log.isBlind = true;
  if (warned.has(what)) return;
  warned.add(what);
  process.emitWarning(
    `Onceward cannot ${what} on this runtime (Node ${process.version}). A tool's error then leaves doubt, and a hidden resend may make a duplicate. Turn off the retries of HTTP clients inside tools, and report this.`,
    { code: 'ONCEWARD_WIRE_UNSEEN' },
  );
}

/** A subscriber that throws would end the process. */
export function listen<Message>(
  channel: string,
  watcherOf: (message: Message) => Watcher | undefined,
  handle: (message: Message) => void,
): void {
  subscribe(channel, (message) => {
    try {
      handle(message as Message);
    } catch {
      noteBlind(watcherOf(Object(message) as Message), `read the channel ${channel}`);
    }
  });
}

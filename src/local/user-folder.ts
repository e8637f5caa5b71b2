import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, link, mkdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';

/** Where Onceward keeps what is the user's. Not under `XDG_DATA_HOME`, which a terminal has and an MCP host lacks. */
export function userFolder(): string {
  if (!isAbsolute(homedir())) throw new Error('HOME is not a full path. Set it to your home folder.');
  return join(homedir(), '.local', 'share', 'onceward');
}

/** Makes the folder if need be, and closes it to other users. */
export async function openUserFolder(): Promise<string> {
  const folder = userFolder();
  await mkdir(folder, { recursive: true, mode: 0o700 });
  // As under `sudo -E`. Whatever was written there would lock its owner out.
  if (process.getuid && (await stat(folder)).uid !== process.getuid()) {
    throw new Error(`${folder} belongs to another user. Run the command as that user.`);
  }
  await chmod(folder, 0o700);
  return folder;
}

/** A random key that lasts, and that no ledger has. */
export async function userKey(): Promise<Buffer> {
  const file = join(await openUserFolder(), 'key');
  if (!existsSync(file)) {
    const draft = `${file}-${process.pid}`;
    await writeFile(draft, randomBytes(32), { mode: 0o600, flush: true });
    // Of processes that start together, the first one's key stays.
    await link(draft, file).catch(() => {});
    await rm(draft);
  }
  return readFile(file);
}

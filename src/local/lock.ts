// Node has no `flock`. So each process that wants the lock leaves a file of its own, and has the lock if it then sees no
// other's. No name is used twice, which makes it safe to remove the file of a process that was killed.
import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isAlive } from './process';

/** After a reboot, a file's process ID may be another program's. So the holder also keeps its file fresh. */
const TOUCH_EVERY = 250;
const STALE_AFTER = 5000;

/** Runs `work` while no other process that uses the same `folder` does. */
export async function withLock<T>(folder: string, work: () => Promise<T>): Promise<T> {
  await mkdir(folder, { recursive: true });
  const file = await take(folder);
  const touch = setInterval(() => void utimes(file, new Date(), new Date()).catch(() => {}), TOUCH_EVERY);
  try {
    return await work();
  } finally {
    clearInterval(touch);
    await rm(file, { force: true });
  }
}

async function take(folder: string): Promise<string> {
  for (;;) {
    const own = `${process.pid}-${randomUUID()}`;
    await writeFile(join(folder, own), '');
    const others = (await readdir(folder)).filter((name) => name !== own);
    const held = await Promise.all(others.map((name) => isHeld(folder, name)));
    if (!held.includes(true)) return join(folder, own);
    await rm(join(folder, own), { force: true });
    await sleep(20 + Math.random() * 60);
  }
}

async function isHeld(folder: string, name: string): Promise<boolean> {
  const file = await stat(join(folder, name)).catch(() => undefined);
  if (file && isAlive(parseInt(name)) && Math.abs(Date.now() - file.mtimeMs) < STALE_AFTER) return true;
  await rm(join(folder, name), { force: true });
  return false;
}

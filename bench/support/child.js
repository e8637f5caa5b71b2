import { fork } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { pathToFileURL } from 'node:url';

/** Runs `start(settings)` of a module, named from the bench folder, in a process of its own. */
export async function startChild(module, settings) {
  const child = fork(new URL('host.js', import.meta.url), { stdio: ['ignore', 2, 2, 'ipc'] });
  const calls = new Map();
  let lastId = 0;
  child.on('message', ({ id, value, error }) => {
    if (error) calls.get(id).reject(new Error(error));
    else calls.get(id).resolve(value);
    calls.delete(id);
  });
  const exited = once(child, 'exit').then(() => calls.forEach(({ reject }) => reject(new Error(`${module} ended`))));
  const call = (method, ...args) =>
    new Promise((resolve, reject) => {
      calls.set(++lastId, { resolve, reject });
      child.send({ id: lastId, method, args }, (error) => error && reject(error));
    });

  await call('start', pathToFileURL(path.resolve(import.meta.dirname, '..', module)).href, settings);
  return { pid: child.pid, call, kill: () => (child.kill('SIGKILL'), exited) };
}

import { mkdtemp } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort, LOOPBACK } from '../../dist/local/ports.js';
import { launch } from '../../dist/local/process.js';

/** Starts Restate's server with its defaults, except that it stays on loopback and reports no telemetry. */
export async function startRestate(parent) {
  const folder = await mkdtemp(join(parent, 'restate-'));
  const program = `@restatedev/restate-server-${process.platform}-${process.arch}/bin/restate-server`;
  const [fabric, admin, ingress, endpoint] = await Promise.all([freePort(), freePort(), freePort(), freePort()]);
  const server = await launch({
    name: 'Restate',
    command: [
      createRequire(import.meta.url).resolve(program),
      ...['--no-logo', '--base-dir', join(folder, 'restate'), '--listen-mode', 'tcp'],
      ...['--bind-ip', LOOPBACK, '--advertised-host', LOOPBACK, '--bind-port', String(fabric)],
    ],
    env: {
      RESTATE_DISABLE_TELEMETRY: 'true',
      RESTATE_ADMIN__BIND_ADDRESS: `${LOOPBACK}:${admin}`,
      RESTATE_INGRESS__BIND_ADDRESS: `${LOOPBACK}:${ingress}`,
    },
    log: join(folder, 'restate.log'),
    ready: /Server listening/,
    stopSignal: 'KILL',
  });
  const urls = { admin: `http://${LOOPBACK}:${admin}`, ingress: `http://${LOOPBACK}:${ingress}` };
  const answers = (url) =>
    fetch(url).then(
      ({ ok }) => ok,
      () => false,
    );
  for (let tries = 0; !(await answers(`${urls.admin}/health`)) || !(await answers(`${urls.ingress}/restate/health`));) {
    if (++tries > 600) throw new Error('Restate did not become healthy');
    await sleep(100);
  }
  return { ...server, ...urls, endpoint };
}

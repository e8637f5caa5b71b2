import { join } from 'node:path';
import { freePort, LOOPBACK } from './ports';
import { inFolder, launch, type Server, type ServerOptions } from './process';
import { temporalCli } from './programs';

export interface TemporalServer extends Server {
  address: string;
  namespace: string;
}

const DYNAMIC_CONFIG = ['system.enableEagerWorkflowStart=true', 'frontend.enableServerVersionCheck=false'];

/** Starts Temporal's dev server on loopback, installing it first if need be. It ends with this process at the latest. */
export async function startTemporal(options: ServerOptions = {}): Promise<TemporalServer> {
  const cli = await temporalCli();
  return inFolder(options.dir, 'temporal', async (folder) => {
    const port = await freePort(options.port);
    // Not `TestWorkflowEnvironment.createLocal`, whose server dies first on Ctrl-C and outlives a `kill -9`.
    const server = await launch({
      name: 'Temporal',
      command: [
        ...[cli, 'server', 'start-dev', '--headless', '--ip', LOOPBACK, '--port', String(port)],
        ...(options.dir === undefined ? [] : ['--db-filename', join(folder, 'temporal.db')]),
        ...DYNAMIC_CONFIG.flatMap((value) => ['--dynamic-config-value', value]),
      ],
      env: process.env,
      log: join(folder, 'temporal.log'),
      ready: new RegExp(`Server: +\\S+:${port}`),
      // SQLite loses nothing, and the port and the file are free at once for the next start.
      stopSignal: 'KILL',
    });
    return { ...server, port, address: `${LOOPBACK}:${port}`, namespace: 'default' };
  });
}

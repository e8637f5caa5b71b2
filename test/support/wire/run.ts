import { execFileSync } from 'node:child_process';
import { mkdtemp, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT, runCommand, startCommand } from '../command';

const NEW_CERTIFICATE =
  'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1';

/**
 * Runs a `node:test` file of this folder in a plain process, where `fetch` and `node:http` are as users have them.
 * It is bundled first, so that `node` may be one that is emulated and cannot run tsx. Returns how many passed.
 */
export async function runSuite(name: string, node: string, env: Record<string, string> = {}) {
  const folder = await mkdtemp(join(tmpdir(), 'onceward-wire-'));
  const [bundle, key, cert] = ['suite.js', 'key.pem', 'cert.pem'].map((file) => join(folder, file)) as [
    string,
    string,
    string,
  ];
  try {
    await symlink(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
    execFileSync('openssl', [...NEW_CERTIFICATE.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
    const options = ['--bundle', '--platform=node', '--packages=external', `--outfile=${bundle}`];
    await runCommand([join(ROOT, 'node_modules/.bin/esbuild'), join(__dirname, `${name}.ts`), ...options]);
    const { code, stdout, stderr } = await startCommand([node, '--expose-gc', '--test-reporter=spec', bundle], {
      env: { NODE_EXTRA_CA_CERTS: cert, TLS_KEY: key, NO_PROXY: '*', no_proxy: '*', ...env },
    }).done;
    if (code !== 0) throw new Error(`${name} exited with ${code}:\n${stdout}${stderr}`);
    return Number(/ pass (\d+)/.exec(stdout)?.[1]);
  } finally {
    await rm(folder, { recursive: true });
  }
}

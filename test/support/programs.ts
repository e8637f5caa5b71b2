import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  apt,
  aptUpdate,
  cachedBin,
  homebrew,
  installCommand,
  intoCache,
  isRoot,
  provide,
  runQuietly,
  which,
  type Installer,
} from '../../src/local/install';

/** A Chromium for browser tests: CHROMIUM_PATH, one that is installed, or Debian's. */
export const chromiumPath = () =>
  provide({
    name: 'Chromium',
    find: () =>
      process.env.CHROMIUM_PATH ||
      ['chromium', 'chromium-browser', 'google-chrome', 'Google Chrome']
        .map((file) => which(file, ['/Applications/Google Chrome.app/Contents/MacOS']))
        .find(Boolean),
    installers: () => [apt('chromium')],
    command: installCommand({ brew: '--cask google-chrome', apt: 'chromium', dnf: 'chromium' }),
  });

export const pgbouncerPath = () =>
  provide({
    name: 'PgBouncer',
    find: () => which('pgbouncer', ['/usr/sbin']),
    installers: () => [homebrew('pgbouncer'), apt('pgbouncer')],
    command: installCommand({ brew: 'pgbouncer', apt: 'pgbouncer', dnf: 'pgbouncer' }),
  });

export const pythonPath = () =>
  provide({
    name: 'Python',
    find: () => which('python3'),
    installers: () => [homebrew('python'), apt('python3')],
    command: installCommand({ brew: 'python', apt: 'python3', dnf: 'python3' }),
  });

// The second argument is a pattern for the packages that it depends on and that we need too.
const UNPACK = `
  mkdir "$0" && cd "$0" && apt-get download "$1" && dpkg-deb --extract ./*.deb . || exit 1
  dpkg-deb --field ./*.deb Depends | tr ',' '\\n' | grep -E "^ ?($2)" | paste -sd , |
    xargs -d '\\n' apt-get -o DPkg::Lock::Timeout=300 satisfy --yes --no-install-recommends`;

/** Unpacks a package into the cache. Installing it would start its service, and could replace the machine's own. */
function unpacked(name: string, needs: string): Installer {
  return {
    source: "the system's packages",
    usable: isRoot && which('apt-get') !== undefined,
    install: () =>
      intoCache(name, async (prefix) => {
        await aptUpdate();
        await runQuietly('sh', ['-c', UNPACK, prefix, name, needs], { DEBIAN_FRONTEND: 'noninteractive' });
      }),
  };
}

const unpackedFile = (name: string, path: string) => join(dirname(cachedBin(name)), path);

/** The folder of Postfix's daemons. Its libraries are one level up. */
export const postfixDaemons = () =>
  provide({
    name: 'Postfix',
    find: () =>
      [unpackedFile('postfix', 'usr/lib/postfix/sbin'), '/usr/lib/postfix/sbin', '/usr/libexec/postfix'].find(
        (folder) => existsSync(join(folder, 'master')),
      ),
    installers: () => [unpacked('postfix', 'lib')],
    command: installCommand({ brew: 'postfix', apt: 'postfix', dnf: 'postfix' }),
  });

export const promtoolPath = () =>
  provide({
    name: 'promtool',
    find: () => which('promtool', [unpackedFile('promtool', 'usr/bin'), unpackedFile('prometheus', 'usr/bin')]),
    // Debian 13 moved it to a package of its own.
    installers: () => [homebrew('prometheus'), unpacked('promtool', 'libc6'), unpacked('prometheus', 'libc6')],
    command: installCommand({ brew: 'prometheus', apt: 'prometheus', dnf: 'golang-github-prometheus' }),
  });

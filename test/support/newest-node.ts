import { existsSync } from 'node:fs';
import { rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  apt,
  cachedBin,
  homebrew,
  intoCache,
  micromambaCreate,
  provide,
  which,
  type Installer,
} from '../../src/local/install';

export const NEWEST_LINE = 26;

const NAME = `nodejs-${NEWEST_LINE}`;
const SPEC = `nodejs=${NEWEST_LINE}`;
const X86_LIBRARIES = '/usr/x86_64-linux-gnu';

/** A `node` of the newest line: this one, NEWEST_NODE_PATH, or one that is installed for the purpose. */
export const newestNodePath = () =>
  provide({
    name: `Node ${NEWEST_LINE}`,
    find: () =>
      parseInt(process.versions.node) >= NEWEST_LINE
        ? process.execPath
        : process.env.NEWEST_NODE_PATH ||
          [cachedBin(NAME), '/opt/homebrew/opt/node/bin', '/usr/local/opt/node/bin']
            .map((folder) => join(folder, 'node'))
            .find((path) => existsSync(path)),
    installers: () => [native(), emulated(), homebrew('node')],
    command: `conda create -n ${NAME} -c conda-forge ${SPEC}, and set NEWEST_NODE_PATH to its node`,
  });

function native(): Installer {
  return {
    source: 'conda-forge',
    usable: which('micromamba') !== undefined,
    install: () => intoCache(NAME, (prefix) => micromambaCreate(prefix, [SPEC])),
  };
}

/** For Arm machines whose conda-forge mirror has only the x86 build. */
function emulated(): Installer {
  const qemu = apt('qemu-user-static', 'libc6-amd64-cross');
  const hasQemu = which('qemu-x86_64-static') !== undefined && existsSync(X86_LIBRARIES);
  const isArmLinux = process.platform === 'linux' && process.arch === 'arm64';
  return {
    source: 'conda-forge (the x86 build, under QEMU)',
    usable: isArmLinux && which('micromamba') !== undefined && (hasQemu || qemu.usable),
    install: () =>
      intoCache(NAME, async (prefix) => {
        await micromambaCreate(prefix, ['--platform', 'linux-64', SPEC], { CONDA_OVERRIDE_GLIBC: '2.36' });
        if (!hasQemu) await qemu.install();
        const node = join(prefix, 'bin', 'node');
        await rename(node, `${node}.x86`);
        const wrapper = `#!/bin/sh\nexec qemu-x86_64-static -L ${X86_LIBRARIES} "$0.x86" "$@"\n`;
        await writeFile(node, wrapper, { mode: 0o755 });
      }),
  };
}

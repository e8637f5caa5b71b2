import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { cachedBin, condaForge, homebrew, provide } from '../../src/local/install';
import { emulated } from '../../src/local/programs';

export const NEWEST_LINE = 26;

const NAME = `nodejs-${NEWEST_LINE}`;
const SPEC = `nodejs=${NEWEST_LINE}`;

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
    installers: () => [condaForge(NAME, SPEC), emulated(NAME, 'node', SPEC), homebrew('node')],
    command: `conda create -n ${NAME} -c conda-forge ${SPEC}, and set NEWEST_NODE_PATH to its node`,
  });

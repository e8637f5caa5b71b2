// Installs this folder's own packages, which the product and its tests do not need.
import { spawnSync } from 'node:child_process';

const npm = (args, stdio) => spawnSync('npm', args, { cwd: import.meta.dirname, stdio }).status;

// Without install scripts, because one of Restate's would report the install.
if (npm(['ls'], 'ignore') !== 0)
  process.exitCode = npm(['ci', '--ignore-scripts', '--no-audit', '--no-fund'], ['ignore', 2, 2]);

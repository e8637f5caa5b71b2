// Installs this folder's own packages, which only one release test needs.
const { spawnSync } = require('node:child_process');

const npm = (args, stdio) => spawnSync('npm', args, { cwd: __dirname, stdio }).status;

// Without install scripts, which would only build native code for SSH tunnels.
if (npm(['ls'], 'ignore') !== 0)
  process.exitCode = npm(['ci', '--ignore-scripts', '--no-audit', '--no-fund'], ['ignore', 2, 2]);

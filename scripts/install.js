// Runs before `npm start` and `npm test`, so it may use nothing but Node.
const { spawnSync } = require('node:child_process');
const { existsSync } = require('node:fs');
const { join } = require('node:path');

const root = join(__dirname, '..');
const { dependencies, devDependencies } = require('../package.json');
const { packages } = require('../package-lock.json');

function fail(message) {
  console.error(message);
  process.exit(1);
}

function isInstalled(name) {
  const manifest = join(root, 'node_modules', name, 'package.json');
  return existsSync(manifest) && require(manifest).version === packages[`node_modules/${name}`]?.version;
}

if (process.versions.node.localeCompare('20.19', 'en', { numeric: true }) < 0) {
  fail(`Onceward needs Node 20.19 or later, and this is ${process.versions.node}. Install a newer Node.`);
}

// npm writes this file last, so an interrupted install lacks it.
const finished = existsSync(join(root, 'node_modules', '.package-lock.json'));

if (!finished || !Object.keys({ ...dependencies, ...devDependencies }).every(isInstalled)) {
  console.error('Installing packages');
  // No dependency needs its install script, and both commands run from the sources, without a build.
  const flags = ['--include=dev', '--no-save', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  const { status } = spawnSync('npm', ['install', ...flags], { cwd: root, stdio: 'inherit' });
  if (status !== 0) fail('The packages could not be installed. Run: npm install');
}

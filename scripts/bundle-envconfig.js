// Puts @temporalio/envconfig into the build. As a dependency it would bring a second copy of the SDK's protocol, 12 MB
// that it never loads. The part that it uses is under 100 kB.
const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { buildSync } = require('esbuild');

const root = join(__dirname, '..');
const licences = ['@temporalio/envconfig', 'smol-toml'].map(
  (name) => `/*! ${name}\n${readFileSync(join(root, 'node_modules', name, 'LICENSE'), 'utf8')}*/`,
);

buildSync({
  absWorkingDir: root,
  entryPoints: ['src/client/temporal/envconfig.ts'],
  outfile: 'dist/client/temporal/envconfig.js',
  bundle: true,
  platform: 'node',
  banner: { js: licences.join('\n') },
});

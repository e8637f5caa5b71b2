import { execFileSync } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { require } from 'tsx/cjs/api';

const { buildRelease } = require('../../test/support/release-0.1/build.ts', import.meta.url);

/** Compiles the last release from the history, and returns the contender of its own benchmark. */
export function lastRelease(stack) {
  const folder = buildRelease();
  stack.keep({ stop: () => rm(folder, { recursive: true, force: true }) });
  execFileSync('npm', ['run', '-s', 'build'], { cwd: folder, stdio: ['ignore', 2, 2] });
  return { label: 'Onceward 0.1', module: join(folder, 'bench/contenders/onceward.js') };
}

import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const COMMIT = '961ff25';
const ROOT = join(__dirname, '../../..');

/** Unpacks 0.1 from the history into a new folder, with this checkout's packages. The caller removes the folder. */
export function buildRelease(): string {
  const git = spawnSync('git', ['archive', COMMIT], { cwd: ROOT, maxBuffer: Infinity });
  if (git.status !== 0) {
    const reason = git.error?.message ?? git.stderr.toString().trim();
    throw new Error(
      `Release 0.1 (commit ${COMMIT}) is not in this clone. Fetch the history with \`git fetch --unshallow\`. (${reason})`,
    );
  }
  const folder = mkdtempSync(join(tmpdir(), 'onceward-0.1-'));
  execFileSync('tar', ['-x', '-f', '-', '-C', folder], { input: git.stdout });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  execFileSync(process.execPath, ['scripts/bundle-workflow.js'], { cwd: folder });
  return folder;
}

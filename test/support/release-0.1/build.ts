import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const COMMITS = { '0.1': '961ff25', '0.2': '2a01a39' };
const ROOT = join(__dirname, '../../..');

/** Unpacks a release from the history into a new folder, with this checkout's packages. The caller removes the folder. */
export function buildRelease(version: keyof typeof COMMITS = '0.1'): string {
  const commit = COMMITS[version];
  const git = spawnSync('git', ['archive', commit], { cwd: ROOT, maxBuffer: Infinity });
  if (git.status !== 0) {
    const reason = git.error?.message ?? git.stderr.toString().trim();
    throw new Error(
      `Release ${version} (commit ${commit}) is not in this clone. Fetch the history with \`git fetch --unshallow\`. (${reason})`,
    );
  }
  const folder = mkdtempSync(join(tmpdir(), `onceward-${version}-`));
  execFileSync('tar', ['-x', '-f', '-', '-C', folder], { input: git.stdout });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  execFileSync(process.execPath, ['scripts/bundle-workflow.js'], { cwd: folder });
  return folder;
}

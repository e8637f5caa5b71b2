import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const root = join(__dirname, '../..');
export const docs = readdirSync(join(root, 'docs'), { recursive: true, encoding: 'utf8' }).filter((file) =>
  file.endsWith('.md'),
);
export const pages = ['README.md', 'CONTRIBUTING.md', ...docs.map((file) => `docs/${file}`)].map((file) =>
  join(root, file),
);
export const read = (page: string) => readFileSync(page, 'utf8');

/** A page's fenced blocks, in order. One whose first line is a comment such as `// app.mts` has that as its `file`. */
export const codeBlocks = (page: string) =>
  [...read(page).matchAll(/^ *```(\w*)\n(.*?)^ *```/gms)].map(([, language, code]) => ({
    language: language!,
    code: code!,
    file: /^ *\/\/ (\w[\w./-]*\.[cm]?[jt]s)\n/.exec(code!)?.[1],
  }));

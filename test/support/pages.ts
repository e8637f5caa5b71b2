import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const root = join(__dirname, '../..');
export const docs = readdirSync(join(root, 'docs'), { recursive: true, encoding: 'utf8' }).filter((file) =>
  file.endsWith('.md'),
);
export const pages = ['README.md', ...docs.map((file) => `docs/${file}`)].map((file) => join(root, file));
export const read = (page: string) => readFileSync(page, 'utf8');

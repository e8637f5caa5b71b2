import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const read = (...files: string[]): string =>
  files.map((file) => readFileSync(join(__dirname, 'assets', file), 'utf8')).join('');

/** Nothing is cached, so the files of each type are served as one. Their order counts. */
export const ASSETS = {
  'style.css': {
    type: 'text/css',
    text: read(
      'base.css',
      'forms.css',
      'parts.css',
      'totals.css',
      'lists.css',
      'operation.css',
      'overview.css',
      'observed.css',
    ),
  },
  // The script only adds comfort: every page and form works without it.
  'console.js': { type: 'text/javascript', text: read('keys.js', 'list.js', 'drafts.js', 'watch.js') },
  'icon.svg': { type: 'image/svg+xml', text: read('icon.svg') },
};

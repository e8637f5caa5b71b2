import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { docs, pages, read } from '../support/pages';

test('every link between pages leads somewhere, and the README lists every page', () => {
  const anchors = (page: string) =>
    [...read(page).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title!
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(target) && (!anchor || anchors(target).includes(anchor)) ? [] : `${basename(page)}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
  for (const file of docs) expect(read(pages[0]!)).toContain(`(docs/${file})`);
});

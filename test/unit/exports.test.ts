import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { exports as entryPoints } from '../../package.json';
import { compilerOptions } from '../../tsconfig.json';
import { pages, read, root } from '../support/pages';

const entries = Object.entries(compilerOptions.paths).map(([name, [file]]) => [name, join(root, file!)] as const);
const examples = readdirSync(join(root, 'examples'), { recursive: true, encoding: 'utf8' })
  .filter((file) => /\.([cm]?ts|md)$/.test(file))
  .map((file) => join(root, 'examples', file));
const forUsers = pages.filter((page) => !/(CONTRIBUTING|architecture)\.md$/.test(page));
const manual = [...forUsers, ...examples].map(read).join('\n');

/** Values and types. Other files are not followed, so an `export *` counts as a name that nothing shows. */
function exportsOf(file: string): string[] {
  const program = ts.createProgram([file], { noResolve: true, noLib: true, types: [] });
  const module = program.getTypeChecker().getSymbolAtLocation(program.getSourceFile(file)!)!;
  return [...module.exports!.keys()].map(String);
}

/** Imported from the package in a sample, or named as code in the text. */
function isShown(name: string): boolean {
  return new RegExp(`import [^;]*\\b${name}\\b[^;']* from 'onceward|\`(await )?${name}[\`(<]`).test(manual);
}

test('the entry points below are all that the package has', () => {
  const published = Object.keys(entryPoints).filter((path) => path !== './package.json');
  expect(entries.map(([name]) => name.replace('onceward', '.')).sort()).toEqual(published.sort());
});

test.each(entries)('%s exports only what the docs or the examples show', (_name, file) => {
  const names = exportsOf(file);
  expect(names).not.toEqual([]);
  expect(names.filter((name) => !isShown(name))).toEqual([]);
});

import type { Link } from '../../domain/action/definition';
import { idLike, linkTo } from '../link';
import type { PerTenant } from '../settings';

/** The API is at `api.HOST`, or for Enterprise Server at `HOST/api/v3`. */
function siteOf(baseUrl: string): string {
  const { origin, pathname } = new URL(baseUrl);
  return pathname === '/' ? origin.replace('//api.', '//') : origin;
}

/** The issue or, until its number is known, the newest with its title. */
export function issueLink(
  baseUrl: PerTenant,
  { repository, title }: { repository: string; title: string },
  objectId?: string,
): Link | undefined {
  if (typeof baseUrl !== 'string') return undefined;
  const issues = [...repository.split('/'), 'issues'];
  const number = idLike(/^\d+$/, objectId);
  // A quote would end the phrase, and the rest of the title would be read as filters.
  const q = `is:issue sort:created-desc in:title "${title.replace(/\\?"|\\/g, ' ')}"`;
  return linkTo('GitHub', siteOf(baseUrl), number ? { path: [...issues, number] } : { path: issues, query: { q } });
}

/** The comment or, until its ID is known, the issue that it would be on. */
export function commentLink(
  baseUrl: PerTenant,
  { repository, issueNumber }: { repository: string; issueNumber: number },
  objectId?: string,
): Link | undefined {
  if (typeof baseUrl !== 'string') return undefined;
  const id = idLike(/^\d+$/, objectId);
  const path = [...repository.split('/'), 'issues', issueNumber];
  return linkTo('GitHub', siteOf(baseUrl), { path, fragment: id && `issuecomment-${id}` });
}

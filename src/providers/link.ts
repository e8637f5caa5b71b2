import type { Link } from '../domain/action/definition';
import { urlOf, type Fields } from './http/request';

interface Page {
  path: readonly (string | number)[];
  query?: Fields;
  fragment?: string;
}

/** A page on a provider's site. Every part is escaped. */
export function linkTo(provider: string, site: string, { path, query, fragment = '' }: Page): Link {
  const url = urlOf(site, path, query);
  url.hash = fragment;
  return { provider, url: url.href };
}

/** An operator may have typed the object's ID, and a link to a page that is not there would suggest that nothing happened. */
export function idLike(form: RegExp, objectId = ''): string | undefined {
  return form.test(objectId) ? objectId : undefined;
}

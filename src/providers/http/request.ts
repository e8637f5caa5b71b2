import { z } from 'zod';
import { parse } from '../../domain/errors';

/** Fields that are null or undefined are left out. */
export type Fields = Record<string, string | number | boolean | null | undefined>;

export interface HttpRequest {
  /** The default is `POST`. */
  method?: 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** The segments after `baseUrl`. Each is escaped, so no input can reach another path or host. */
  path: readonly (string | number)[];
  query?: Fields;
  headers?: Fields;
  /** A JSON body. */
  json?: unknown;
  /** A form-encoded body. */
  form?: Fields;
}

export interface WireRequest {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: string;
}

export const baseUrlSchema = z
  .url({ protocol: /^https?$/, error: 'expected an http or https URL', abort: true })
  .refine((text) => {
    const { username, password, search, hash } = new URL(text);
    return !(username || password || search || hash);
  }, 'must hold no user, password, query or fragment');

// URLs resolve dots even when they are escaped.
const segment = z
  .union([z.string().min(1), z.number()])
  .refine((text) => text !== '.' && text !== '..', 'cannot be . or ..');
const requestSchema = z
  .strictObject({
    method: z.string().default('POST'),
    path: z.array(segment, "expected segments, such as ['v1', 'orders', id]"),
    query: z.custom<Fields>().optional(),
    headers: z.custom<Fields>().optional(),
    json: z.unknown().optional(),
    form: z.custom<Fields>().optional(),
  })
  .refine(({ json, form }) => json === undefined || form === undefined, 'has both json and form');

function present(fields: Fields = {}): [string, string][] {
  return Object.entries(fields).flatMap(([name, value]): [string, string][] => {
    if (value === undefined || value === null) return [];
    if (typeof value === 'object') throw new TypeError(`${name} is not a string, a number or a boolean`);
    return [[name, String(value)]];
  });
}

export function urlOf(baseUrl: string, path: HttpRequest['path'], query?: Fields): URL {
  const url = new URL(baseUrl);
  // A colon is plain in a path, and some APIs route on it: /jobs/7:cancel.
  const segments = path.map((each) => encodeURIComponent(each).replaceAll('%3A', ':'));
  url.pathname = [url.pathname.replace(/\/$/, ''), ...segments].join('/');
  url.search = new URLSearchParams(present(query)).toString();
  return url;
}

/** Of headers with one name, `own` wins over the request's. */
export function encode(
  baseUrl: string,
  request: Omit<HttpRequest, 'method'> & { method?: string },
  own: Fields,
): WireRequest {
  const { method, path, query, headers, json, form } = parse(requestSchema, request, 'request');
  const body = form ? new URLSearchParams(present(form)).toString() : (JSON.stringify(json) as string | undefined);
  const type = form ? 'application/x-www-form-urlencoded' : 'application/json';
  const usual = { accept: 'application/json', 'user-agent': 'onceward', 'content-type': body && type };
  // `Headers` folds letter case, and refuses a line break before anything is sent.
  const merged = new Headers();
  for (const [name, value] of [usual, headers, own].flatMap(present)) merged.set(name, value);
  return { method, url: urlOf(baseUrl, path, query), headers: Object.fromEntries(merged), body };
}

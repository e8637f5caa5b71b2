import { githubComment, githubIssue } from 'onceward/providers';
import { serve, type Answer, type HttpStandIn } from './http';
import { CREDENTIAL, type StandInOptions } from './stand-in';

export interface Item {
  body: string | null;
  state?: string;
  pull_request?: object;
}

export interface GithubStandIn extends HttpStandIn {
  /** What the action's own list holds, oldest first. */
  items: Item[];
  add(item: Item): void;
}

const ISSUES = '/repos/acme/shop/issues';
const COMMENTS = `${ISSUES}/7/comments`;

function error(status: number, message: string, headers?: Record<string, string>): Answer {
  return { status, body: { message, status: String(status) }, headers };
}

async function startGithub(
  list: string,
  { now = Date.now }: StandInOptions,
): Promise<Omit<GithubStandIn, 'action' | 'input' | 'changedInput'>> {
  const items: (Item & { updated_at: string })[] = [];
  let made = 0;
  const add = (item: Item): object => {
    const number = items.length + 1;
    const html_url = `https://github.example${list}/${number}`;
    items.push({
      state: 'open',
      updated_at: new Date(now()).toISOString(),
      ...{ id: 9000 + number, number, html_url },
      ...item,
    });
    return items.at(-1)!;
  };
  const server = await serve({
    requestIdHeader: 'x-github-request-id',
    errors: {
      'rate-limit': error(403, 'You have exceeded a secondary rate limit', { 'retry-after': '7' }),
      rejection: error(422, 'Validation Failed'),
      'unknown-error': error(409, 'Something new'),
      'server-error': error(500, 'Server Error'),
    },
    handle({ method, path, headers, fields }) {
      if (!headers['user-agent']) return { status: 403, body: 'A User-Agent header is required' };
      if (headers.authorization?.replace(/^(token|Bearer) /, '') !== CREDENTIAL) {
        return error(401, `Bad credentials: ${headers.authorization}`);
      }
      if (path !== list) return error(404, 'Not Found');
      if (method === 'POST') {
        if (!(list === ISSUES ? fields.title : fields.body)) return error(422, 'Validation Failed');
        made++;
        return { status: 201, body: add({ body: fields.body ?? null }) };
      }
      const all = items.filter(
        ({ state, updated_at }) =>
          (list === COMMENTS || [state, 'all'].includes(fields.state ?? 'open')) &&
          Date.parse(updated_at) >= Date.parse(fields.since ?? '1970'),
      );
      if (list === ISSUES && fields.direction !== 'asc') all.reverse();
      const size = Math.min(Number(fields.per_page ?? 30), 100);
      const page = Number(fields.page ?? 1);
      const next = `${server.url}${path}?${new URLSearchParams({ ...fields, page: String(page + 1) })}`;
      const link = page * size < all.length ? { link: `<${next}>; rel="next"` } : undefined;
      return { status: 200, body: all.slice((page - 1) * size, page * size), headers: link };
    },
  });
  return {
    ...server,
    items,
    add,
    countObjects: () => made,
    seed: (count) => Array.from({ length: count }, (_, index) => add({ body: index % 2 ? 'Me too' : null })),
  };
}

export async function startGithubIssues(options: StandInOptions = {}): Promise<GithubStandIn> {
  return {
    ...(await startGithub(ISSUES, options)),
    action: (baseUrl, { credential = CREDENTIAL, ...rest } = {}) =>
      githubIssue({ token: credential, baseUrl, ...rest }),
    input: { repository: 'acme/shop', title: 'Checkout fails', body: 'With an empty cart.' },
    changedInput: { repository: 'acme/shop', title: 'Checkout fails', body: 'With a full cart.' },
  };
}

export async function startGithubComments(options: StandInOptions = {}): Promise<GithubStandIn> {
  return {
    ...(await startGithub(COMMENTS, options)),
    action: (baseUrl, { credential = CREDENTIAL, ...rest } = {}) =>
      githubComment({ token: credential, baseUrl, ...rest }),
    input: { repository: 'acme/shop', issueNumber: 7, body: 'Fixed.' },
    changedInput: { repository: 'acme/shop', issueNumber: 7, body: 'Not fixed.' },
  };
}

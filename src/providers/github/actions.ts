import { z } from 'zod';
import type { LookupAnswer } from '../../domain/action/definition';
import { line, optional } from '../fields';
import { httpAction, type HttpAction, type HttpActionDefinition, type HttpLookupContext } from '../http/action';
import type { Fields, HttpRequest } from '../http/request';
import type { Overrides, PerTenant } from '../settings';
import { githubAnswers } from './answers';
import { commentLink, issueLink } from './links';

const repository = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^[\w-]{1,100}\/[\w.-]{1,100}$/, 'expected owner/name')
  .refine((name) => !/\/\.\.?$/.test(name), 'expected owner/name')
  .describe('The repository, as owner/name');
// GitHub takes 65,536 characters, and the marker needs some of them.
const markdown = z.string().max(65_000);

const issueInput = z.strictObject({
  repository,
  title: line(256).describe('The title'),
  body: markdown.describe('The description, in Markdown'),
  labels: optional(z.array(line(50)).max(100)).describe('The names of labels to add'),
});
const commentInput = z.strictObject({
  repository,
  issueNumber: z.int().positive().describe('The number of the issue or pull request'),
  body: markdown.min(1).describe('The comment, in Markdown'),
});

const issueOutput = z.object({ number: z.number(), url: z.string() });
const commentOutput = z.object({ id: z.number(), url: z.string() });
const page = z.array(z.looseObject({ body: z.string().nullish(), pull_request: z.unknown().optional() }));

type Issue = z.output<typeof issueOutput>;
type Comment = z.output<typeof commentOutput>;

interface GithubOptions {
  /** A token that may read and write the repository's issues. */
  token: PerTenant;
  /** The default is `https://api.github.com`. For GitHub Enterprise Server, give `https://HOST/api/v3`. */
  baseUrl?: PerTenant;
}
export interface GithubIssueOptions extends GithubOptions, Overrides<typeof issueInput> {}
export interface GithubCommentOptions extends GithubOptions, Overrides<typeof commentInput> {}

const github = {
  ...githubAnswers,
  contract: 'none',
  sharedTarget: true,
  headers: ({ credential }) => ({ authorization: `Bearer ${credential}`, accept: 'application/vnd.github+json' }),
} satisfies Partial<HttpActionDefinition<z.ZodType, unknown>>;

const API = 'https://api.github.com';

function marker(operationId: string): string {
  return `<!-- onceward:${operationId} -->`;
}

/** Adds this operation's marker, and turns anything like another's into visible text. */
function marked(body: string, operationId: string): string {
  return `${body.replaceAll('<!-- onceward:', '&lt;!-- onceward:')}\n\n${marker(operationId)}`;
}

function issuesOf(repository: string): string[] {
  return ['repos', ...repository.split('/'), 'issues'];
}

function commentsOf({ repository, issueNumber }: z.output<typeof commentInput>): HttpRequest['path'] {
  return [...issuesOf(repository), issueNumber, 'comments'];
}

async function findMarked<Result>(
  list: { path: HttpRequest['path']; query?: Fields },
  { get, operationId, since }: HttpLookupContext,
  receipt: (body: unknown) => { objectId: string; result: Result },
): Promise<LookupAnswer<Result>> {
  const filter = { ...list.query, since: since.toISOString().replace(/\.\d+Z$/, 'Z'), per_page: 100 };
  // Pages are counted here: the URL in `Link` is not followed, so the token goes to no other host.
  for (let number = 1; ; number++) {
    const { body, headers } = await get({ path: list.path, query: { ...filter, page: number } });
    // A line of its own, so that a quotation of our text does not count.
    const ours = page
      .parse(body)
      .find((item) => !item.pull_request && item.body?.split(/\r?\n/).includes(marker(operationId)));
    if (ours) return { found: true, ...receipt(ours) };
    if (!headers.link?.includes('rel="next"')) return { found: false };
  }
}

function issueReceipt(body: unknown): { objectId: string; result: Issue } {
  const { number, html_url } = z.object({ number: z.number(), html_url: z.string() }).parse(body);
  return { objectId: String(number), result: { number, url: html_url } };
}

function commentReceipt(body: unknown): { objectId: string; result: Comment } {
  const { id, html_url } = z.object({ id: z.number(), html_url: z.string() }).parse(body);
  return { objectId: String(id), result: { id, url: html_url } };
}

/**
 * Opens an issue. GitHub has no idempotency keys, so a lost answer is settled by a hidden marker in the body.
 *
 * @example
 * const openIssue = githubIssue({ token: process.env.GITHUB_TOKEN! });
 */
export function githubIssue(options: GithubIssueOptions): HttpAction<typeof issueInput, Issue> {
  const { token, baseUrl = API, ...overrides } = options;
  return httpAction({
    ...github,
    name: 'github_issue',
    description: 'Open a GitHub issue',
    input: issueInput,
    output: issueOutput,
    target: ({ repository }) => repository,
    baseUrl,
    credential: token,
    request: ({ repository, title, body, labels }, { operationId }) => ({
      path: issuesOf(repository),
      json: { title, body: marked(body, operationId), labels: labels ?? undefined },
    }),
    receipt: issueReceipt,
    lookup({ repository }, context) {
      const query = { state: 'all', sort: 'created', direction: 'asc' };
      return findMarked({ path: issuesOf(repository), query }, context, issueReceipt);
    },
    link: (input, { objectId }) => issueLink(baseUrl, input, objectId),
    ...overrides,
  });
}

/**
 * Comments on an issue or a pull request. A lost answer is settled by a hidden marker in the body.
 *
 * @example
 * const comment = githubComment({ token: process.env.GITHUB_TOKEN! });
 */
export function githubComment(options: GithubCommentOptions): HttpAction<typeof commentInput, Comment> {
  const { token, baseUrl = API, ...overrides } = options;
  return httpAction({
    ...github,
    name: 'github_comment',
    description: 'Comment on a GitHub issue or pull request',
    input: commentInput,
    output: commentOutput,
    target: ({ repository, issueNumber }) => `${repository}#${issueNumber}`,
    baseUrl,
    credential: token,
    request: (input, { operationId }) => ({ path: commentsOf(input), json: { body: marked(input.body, operationId) } }),
    receipt: commentReceipt,
    lookup: (input, context) => findMarked({ path: commentsOf(input) }, context, commentReceipt),
    link: (input, { objectId }) => commentLink(baseUrl, input, objectId),
    ...overrides,
  });
}

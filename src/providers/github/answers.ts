// What GitHub's answers prove.
// Sources: https://docs.github.com/en/enterprise-server@3.14/rest/overview/troubleshooting and the types of
// `@octokit/rest` 22.0.1. The 422 for abuse and the form of the redirect come from users' reports.
import { z } from 'zod';
import type { HttpActionDefinition, HttpGet } from '../http/action';
import { textAt, timeUntil } from '../http/reply';
import type { HttpReply } from '../http/transport';

// A renamed repository or a transferred issue. 302 and 303 are absent on purpose: they can follow a write.
const MOVED = [301, 307];
const REFUSED = [400, 401, 403, 404, 410, 422, 451];

const faultList = z.object({
  errors: z.array(z.object({ field: z.string(), code: z.string(), message: z.string() }).partial()),
});

function faultsOf({ body }: HttpReply): z.output<typeof faultList>['errors'] {
  return faultList.safeParse(body).data?.errors ?? [];
}

function rateLimited(reply: HttpReply): boolean {
  const { status, headers, body } = reply;
  if (status === 422) {
    return faultsOf(reply).some(({ code, message }) => code === 'abuse' || message === 'was submitted too quickly');
  }
  const told = 'retry-after' in headers || headers['x-ratelimit-remaining'] === '0';
  return status === 429 || (status === 403 && (told || /rate limit|too quickly/i.test(textAt(body, 'message'))));
}

/** A redirect gives only the repository's number. Its name is read from `baseUrl`, so the token goes to no other host. */
async function describeMove({ headers }: HttpReply, get: HttpGet): Promise<string | undefined> {
  const [, repository, issue] = /\/repositories\/(\d+)(?:\/issues\/(\d+))?/.exec(headers.location ?? '') ?? [];
  if (!repository) return undefined;
  const { body } = await get({ path: ['repositories', repository] });
  const { full_name: name } = z.object({ full_name: z.string() }).parse(body);
  return issue ? `It is now ${name}#${issue}.` : `It is now ${name}.`;
}

function describeFaults(reply: HttpReply): string {
  return faultsOf(reply)
    .map(({ field, code, message }) => [field, message ?? code].filter(Boolean).join(': '))
    .join('; ');
}

export const githubAnswers = {
  requestIdHeader: 'X-GitHub-Request-Id',
  rejected: ({ status, body }) => [...MOVED, ...REFUSED].includes(status) && textAt(body, 'message') !== '',
  retryable: rateLimited,
  retryAfter(reply) {
    if (!rateLimited(reply)) return undefined;
    const { 'x-ratelimit-remaining': remaining, 'x-ratelimit-reset': reset } = reply.headers;
    return remaining === '0' && reset ? timeUntil(Number(reset) * 1000, reply) : 60_000;
  },
  explain: (reply, get) => (MOVED.includes(reply.status) ? describeMove(reply, get) : describeFaults(reply)),
} satisfies Partial<HttpActionDefinition<z.ZodType, unknown>>;

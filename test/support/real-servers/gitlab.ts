// GitLab's API, with its error bodies: https://docs.gitlab.com/api/rest/troubleshooting/
import { serve, type Answer } from '../stand-ins/http';

const error = (status: number, message: unknown): Answer => ({ status, body: { message } });

const NOW = '2026-03-02T09:00:00.000Z';
const author = { id: 1, username: 'ada', name: 'Ada' };

function newIssue(iid: number, title: string) {
  const dates = { created_at: NOW, updated_at: NOW, closed_at: null };
  const empty = { description: null, assignees: [], labels: [], milestone: null };
  const web_url = `https://gitlab.example.com/acme/shop/-/issues/${iid}`;
  return { id: 100 + iid, iid, project_id: 7, title, state: 'opened', author, web_url, ...dates, ...empty };
}

/** It has one project, acme/shop. */
export async function startGitLab() {
  const issues: ReturnType<typeof newIssue>[] = [];
  /** Notes and changes of state, in order. */
  const activity: string[] = [];
  const server = await serve({
    errors: {
      'rate-limit': { status: 429, body: 'Retry later\n' },
      rejection: error(403, '403 Forbidden'),
      'unknown-error': error(409, '409 Conflict: Resource lock'),
      'server-error': error(500, '500 Internal Server Error'),
    },
    handle({ method, path, fields }) {
      const [, project, iid, notes] = /^\/api\/v4\/projects\/([^/]+)\/issues(?:\/(\d+)(\/notes)?)?$/.exec(path) ?? [];
      if (!project) return { status: 404, body: { error: '404 Not Found' } };
      if (project !== 'acme%2Fshop') return error(404, '404 Project Not Found');

      if (method === 'POST' && !iid) {
        if (fields.title.length > 255) return error(400, { title: ['is too long (maximum is 255 characters)'] });
        issues.push(newIssue(issues.length + 1, fields.title));
        return { status: 201, body: issues.at(-1) };
      }

      const issue = issues[Number(iid) - 1];
      if (!issue) return error(404, '404 Not found');
      if (method === 'POST' && notes) {
        activity.push(`#${iid} ${fields.body}`);
        return { status: 201, body: { id: activity.length, body: fields.body, author, created_at: NOW } };
      }
      if (method === 'PUT') {
        issue.state = fields.state_event === 'close' ? 'closed' : 'opened';
        activity.push(`#${iid} ${issue.state}`);
      }
      return { status: 200, body: issue };
    },
  });
  return { ...server, activity, titles: () => issues.map(({ title }) => title) };
}

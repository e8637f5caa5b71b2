import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

const [by, reason] = ['bench', 'Timing it'];
const decision = { attempt: 1, decision: 'executed', reason };
const each = (verbs, give) => Object.fromEntries(verbs.map((verb) => [verb, (id) => give(verb, id)]));

/** Every way in for an operator, with the features that it has. Each takes an operation ID, and throws if refused. */
export async function operators({ client, tenant, url, token, api, command, env }) {
  const ref = (operationId) => ({ tenant, operationId });
  const accepted = async (...request) => {
    const answer = await api(...request);
    assert.notEqual(typeof answer.status, 'number', answer.detail);
  };
  // A command also exits with a code, but no error, when an operation needs a person.
  const cli = (...args) =>
    promisify(execFile)(process.execPath, command(...args), { env, maxBuffer: Infinity }).catch((error) => {
      if (error.stderr) throw error;
    });

  const session = await client.tokens.openSession(token);
  async function page(path, form) {
    const headers = { cookie: `onceward_session=${session}`, origin: url };
    const response = await fetch(`${url}/console${path}`, {
      headers,
      ...(form && { method: 'POST', body: new URLSearchParams(form) }),
    });
    await response.text();
    // A recheck that can do nothing says so, with 409.
    const answered = response.ok || (response.status === 409 && form?.command === 'recheck');
    assert(answered && !response.url.includes('sign-in'), `${response.url} answered ${response.status}`);
  }

  return {
    Client: {
      inbox: () => client.list({ needsPerson: true }),
      search: (identifier) => client.list({ identifier }),
      show: (id) => client.get(ref(id)),
      ...each(['events', 'explain', 'retry', 'erase'], (verb, id) => client[verb](ref(id))),
      ...each(['approve', 'deny', 'cancel'], (verb, id) => client[verb]({ ...ref(id), by })),
      recheck: (id) => client.recheck({ ...ref(id), by }),
      reconcile: (id) => client.reconcile({ ...ref(id), by, ...decision }),
      confirm: (id) => client.confirm({ ...ref(id), objectId: 'obj', source: by }),
      pause: () => client.pause({ action: 'write', by }),
      resume: () => client.resume({ action: 'write' }),
      prune: () => client.prune({ olderThan: '30d' }),
      verify: () => client.verify(),
      metrics: () => client.metrics(),
    },
    HTTP: {
      inbox: () => accepted('operations?needsPerson=true'),
      search: (id) => accepted(`operations?identifier=${id}`),
      show: (id) => accepted(`operations/${id}`),
      ...each(['events', 'explain'], (verb, id) => accepted(`operations/${id}/${verb}`)),
      ...each(['approve', 'deny', 'cancel', 'retry'], (verb, id) => accepted(`operations/${id}/${verb}`, {})),
      reconcile: (id) => accepted(`operations/${id}/reconcile`, decision),
      confirm: (id) => accepted(`operations/${id}/confirm`, { objectId: 'obj' }),
    },
    Console: {
      inbox: () => page(''),
      search: (id) => page(`/operations?q=${id}`),
      show: (id) => page(`/operations/${id}`),
      ...each(['approve', 'deny', 'cancel', 'retry', 'recheck', 'reconcile'], (verb, id) =>
        page(`/operations/${id}`, { command: verb, ...decision }),
      ),
    },
    CLI: {
      inbox: () => cli('list', '--needs-person'),
      search: (id) => cli('list', id),
      ...each(['show', 'explain', 'approve', 'deny', 'cancel', 'retry', 'recheck'], cli),
      reconcile: (id) => cli('reconcile', id, '--attempt=1', '--decision=executed', '--reason', reason),
      erase: (id) => cli('erase', id),
      ...each(['pause', 'resume'], (verb) => cli(verb, 'write')),
      prune: () => cli('prune', '--older-than=30d'),
      verify: () => cli('verify'),
    },
  };
}

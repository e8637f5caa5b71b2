// The engineers' side of the business: a checkout, a cluster and a team chat.
import { insist } from './refusal.js';

const FAILED_TEST = "TypeError: Cannot read properties of undefined (reading 'price')\n    at total (src/total.js:1:9)";

export function openWorkshop() {
  const files = new Map([['src/total.js', 'return items[1].price * count;']]);
  const channels = new Map([
    ['#ops', { joined: true }],
    ['#releases', { joined: false }],
  ]);
  let isBehind = true;

  const commands = {
    'npm test': () => insist(files.get('src/total.js').includes('items[0]'), 1, FAILED_TEST),
    'git status': () => undefined,
    'git add': () => undefined,
    'git commit': () => undefined,
    'git pull': () => (isBehind = false),
    'git push': () => insist(!isBehind, 1, ' ! [rejected] main -> main (fetch first)\nerror: failed to push some refs'),
  };
  const insistOnService = (service) => insist(['api', 'web'].includes(service), 404, `"${service}" not found`);

  return {
    edit_file({ path, oldText, newText }) {
      insist(files.has(path), 404, `ENOENT: no such file or directory, open '${path}'`);
      insist(files.get(path).includes(oldText), 422, `Could not find exact match for edit:\n${oldText}`);
      files.set(path, files.get(path).replace(oldText, newText));
      return `Edited ${path}`;
    },
    run_command({ command }) {
      const [program, verb] = command.split(' ');
      const run = commands[`${program} ${verb}`];
      insist(run, 127, `sh: 1: ${program}: not found`);
      run();
      return { stdout: 'Done' };
    },
    scale_service({ service, replicas }) {
      insistOnService(service);
      insist(replicas <= 10, 403, 'The quota is 10 replicas');
    },
    set_health_check({ service, timeout }) {
      insistOnService(service);
      insist(timeout <= 60, 422, 'timeout must be between 1 and 60 seconds');
    },
    read_log: ({ service }) => (service === 'api' ? 'ERROR 02:14 upstream timed out' : 'INFO 02:00 started'),
    log_incident: (incident) => ({ id: `inc_${incident.service}`, ...incident }),
    post_message({ channel }) {
      insist(channels.has(channel), 404, 'channel_not_found');
      insist(channels.get(channel).joined, 403, 'not_in_channel');
      return { ok: true };
    },
    join_channel({ channel }) {
      channels.get(channel).joined = true;
      return { ok: true };
    },
  };
}

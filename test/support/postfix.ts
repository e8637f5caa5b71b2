import { existsSync } from 'node:fs';
import { chmod, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { freePort } from '../../src/local/ports';
import { inFolder, launch } from '../../src/local/process';
import { runCommand } from './command';
import { postfixDaemons } from './programs';

export const DOMAIN = 'example.test';
const NOBODY = 65534;
const QUEUES = [
  'active',
  'bounce',
  'corrupt',
  'defer',
  'deferred',
  'flush',
  'hold',
  'incoming',
  'private',
  'public',
  'trace',
];

/** It takes mail for ada and bob alone. It has no SMTP client among its services, so it can relay nowhere. */
function settings(folder: string, daemons: string) {
  return `
compatibility_level = 3.6
myhostname = mail.${DOMAIN}
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
daemon_directory = ${daemons}
meta_directory = ${folder}
queue_directory = ${folder}/spool
data_directory = ${folder}/data
import_environment = MAIL_CONFIG LD_LIBRARY_PATH
maillog_file = /dev/stdout
mail_owner = mail
setgid_group = daemon
alias_maps =
mydestination =
default_transport = error
relay_transport = error
smtpd_relay_restrictions = reject_unauth_destination
smtpd_peername_lookup = no
message_size_limit = 100000
virtual_mailbox_domains = ${DOMAIN}
virtual_mailbox_base = ${folder}/mail
virtual_mailbox_maps = inline:{ ada@${DOMAIN}=ada/, bob@${DOMAIN}=bob/ }
virtual_uid_maps = static:${NOBODY}
virtual_gid_maps = static:${NOBODY}
`;
}

function services(port: number, options: string[]) {
  return `
127.0.0.1:${port} inet n - n - - smtpd ${options.map((option) => `-o ${option}`).join(' ')}
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
error unix - - n - - error
virtual unix - n n - - virtual
anvil unix - - n - 1 anvil
proxymap unix - - n - - proxymap
postlog unix-dgram n - n - 1 postlogd
`;
}

/** Starts Postfix on loopback, with a config and a spool of its own. Its master process runs only as root. */
export async function startPostfix(...smtpdOptions: string[]) {
  const daemons = await postfixDaemons();
  const port = await freePort();
  return inFolder(undefined, 'postfix', async (folder) => {
    await chmod(folder, 0o755);
    const owned = ['data', ...QUEUES.map((queue) => `spool/${queue}`)];
    for (const name of [...owned, 'spool/pid', 'mail']) await mkdir(join(folder, name), { recursive: true });
    await runCommand(['chown', 'mail', ...owned], { cwd: folder });
    await runCommand(['chown', String(NOBODY), 'mail'], { cwd: folder });
    await writeFile(join(folder, 'main.cf'), settings(folder, daemons));
    await writeFile(join(folder, 'master.cf'), services(port, smtpdOptions));

    const log = join(folder, 'log');
    const server = await launch({
      name: 'Postfix',
      command: [join(daemons, 'master'), '-c', folder, '-d', '-s'],
      env: { PATH: process.env.PATH, LD_LIBRARY_PATH: dirname(daemons) },
      log,
      ready: /daemon started/,
      stopSignal: 'KILL',
    });
    return {
      ...server,
      port,
      url: `smtp://127.0.0.1:${port}`,
      log: () => readFile(log, 'utf8'),
      async mailbox(user: string) {
        const inbox = join(folder, 'mail', user, 'new');
        const files = existsSync(inbox) ? await readdir(inbox) : [];
        return Promise.all(files.map((file) => readFile(join(inbox, file), 'utf8')));
      },
    };
  });
}

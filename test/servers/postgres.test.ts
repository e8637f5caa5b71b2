import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chownSync, copyFileSync, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createTestEnvironment, fakeAction } from 'onceward/testing';
import { createDatabase } from '../../src/local/database';
import { startPostgres } from '../../src/local/postgres';
import { ROOT, startCli } from '../support/command';
import { ref, request, sql, until, useFixtures } from '../support/core';
import { useServers } from '../support/servers';

const servers = useServers();
const start = useFixtures(servers);
const PASSWORD = 'PLANTED';

function changed(url: string, parts: Partial<URL>) {
  return Object.assign(new URL(url), parts).href;
}

async function expectFailure(attempt: Promise<unknown>, advice: RegExp, code?: string) {
  const error = (await attempt.catch((thrown: unknown) => thrown)) as Error;
  expect(error.message).toMatch(advice);
  expect(error.message).not.toMatch(/PLANTED|is running/);
  expect(error).toMatchObject({ code: 'unavailable', cause: code ? { code } : expect.anything() });
}

/** An empty database, and two roles that have no privilege in it. */
async function databaseWithRoles() {
  const { databaseUrl: serverUrl } = servers.settings;
  const [owner, app] = ['owner', 'app'].map((name) => `${name}_${randomBytes(4).toString('hex')}`) as [string, string];
  for (const role of [owner, app]) await sql(serverUrl, `create role ${role} login password '${PASSWORD}'`);
  start.defer(() => sql(serverUrl, `drop role ${owner}, ${app}`));
  const { url, drop } = await createDatabase(serverUrl);
  start.defer(drop);
  const [ownerUrl, appUrl] = [owner, app].map((username) => changed(url, { username, password: PASSWORD }));

  /** The SQL samples of the manual, for these roles. */
  const [createSchema, grants] = [
    ...readFileSync(join(ROOT, 'docs/operating/running.md'), 'utf8').matchAll(/```sql\n(.*?)```/gs),
  ].map(([, text]) => text!.replaceAll('onceward_owner', owner).replaceAll('onceward_app', app));
  return { url, ownerUrl: ownerUrl!, appUrl: appUrl!, createSchema: createSchema!, grants: grants! };
}

test("a role that owns only the schema migrates, and one with the manual's grants does the work", async () => {
  const { url, ownerUrl, appUrl, createSchema, grants } = await databaseWithRoles();
  await expectFailure(start.client({ databaseUrl: ownerUrl }), /lacks a privilege.*own the schema/, '42501');
  await sql(url, createSchema);
  await start.client({ databaseUrl: ownerUrl });
  await expectFailure(start.client({ databaseUrl: appUrl, migrate: false }), /lacks a privilege.*USAGE/, '42501');
  await sql(ownerUrl, grants);

  const provider = await start.provider();
  const action = fakeAction({ url: provider.url, contract: 'none' });
  let settled = false;
  const { client } = await start.worker([action], {
    databaseUrl: appUrl,
    migrate: false,
    onSettled: () => (settled = true),
  });
  const outcome = await client.run(action, request());
  await until(() => settled);
  expect(await client.get(ref(outcome))).toMatchObject({ status: 'succeeded' });
  await client.tokens.create({ name: 'ada', role: 'operator', tenant: null });

  // As a later migration would.
  await sql(ownerUrl, 'create table onceward.later ()');
  await sql(appUrl, 'delete from onceward.later');
});

test('a failure that can be recognised says what is wrong, and not that PostgreSQL is down', async () => {
  const { url, appUrl } = await databaseWithRoles();
  const open = (databaseUrl: string) => start.client({ databaseUrl });
  await expectFailure(open(changed(url, { password: PASSWORD })), /refused the login.*password/, '28P01');
  await expectFailure(open(changed(appUrl, { pathname: 'missing' })), /no such database/, '3D000');
  await expectFailure(open(`${url}?options=-c%20default_transaction_read_only=on`), /read-only.*replica/, '25006');
  await expectFailure(open(`${appUrl}?sslrootcert=missing.pem`), /file cannot be read.*sslrootcert/, 'ENOENT');
  await expectFailure(open(appUrl.replace(PASSWORD, `${PASSWORD}#1`)), /cannot be parsed.*percent-encode/);
  await expectFailure(
    createTestEnvironment({ actions: [], databaseUrl: appUrl, temporal: servers.settings.temporal }),
    /CREATEDB/,
  );
});

test('a client opens no more connections than `poolSize`', async () => {
  const databaseUrl = `${servers.settings.databaseUrl}?application_name=small`;
  const client = await start.client({ databaseUrl, poolSize: 2 });
  await Promise.all(Array.from({ length: 20 }, () => client.tokens.list()));
  const connections = `select from pg_stat_activity where application_name = 'small' and datname = current_database()`;
  expect(await sql(servers.settings.databaseUrl, connections)).toHaveLength(2);
});

test('a certificate from a private CA gets a message that names `sslrootcert`, and following it works', async () => {
  const dir = mkdtempSync(join(tmpdir(), 'onceward-tls-'));
  start.defer(() => rmSync(dir, { recursive: true }));
  const postgres = await startPostgres({ dir });
  start.defer(() => postgres.stop());
  const url = changed(postgres.url, { hostname: 'localhost' });
  const open = (databaseUrl: string) => start.client({ databaseUrl });
  await expectFailure(open(`${url}?sslmode=verify-full`), /does not offer TLS/);

  const newCertificate = (options: string) =>
    execFileSync(
      'openssl',
      `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 ${options}`.split(' '),
      {
        cwd: dir,
        stdio: 'ignore',
      },
    );
  newCertificate('-subj /CN=private-ca -out ca.pem -keyout ca.key');
  newCertificate('-subj /CN=localhost -CA ca.pem -CAkey ca.key -out server.crt -keyout server.key');
  const data = join(dir, 'postgres/data');
  const { uid, gid } = statSync(data);
  for (const file of ['server.crt', 'server.key']) {
    copyFileSync(join(dir, file), join(data, file));
    chownSync(join(data, file), uid, gid);
  }
  await sql(url, 'alter system set ssl = on');
  await sql(url, 'select pg_reload_conf()');
  await until(async () => (await sql(url, 'show ssl'))[0].ssl === 'on');

  const { stderr } = await startCli(['migrate'], { env: { DATABASE_URL: `${url}?sslmode=require` } }).done;
  expect(stderr).toMatch(/onceward: PostgreSQL's TLS certificate is not trusted.*sslrootcert/);
  const [advice] = /sslmode=\S+&sslrootcert=\S+/.exec(stderr)!;
  await open(`${url}?${advice.replace('/path/to/ca.pem', join(dir, 'ca.pem'))}`);

  const kit = createTestEnvironment({
    actions: [],
    databaseUrl: `${url}?sslmode=verify-full`,
    temporal: servers.settings.temporal,
  });
  await expectFailure(kit, /certificate is not trusted.*sslrootcert/, 'UNABLE_TO_VERIFY_LEAF_SIGNATURE');
});

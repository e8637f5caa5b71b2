import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { launch } from '../../src/local/process';

let folder: string;
beforeEach(() => void (folder = mkdtempSync(join(tmpdir(), 'onceward-launch-'))));
afterEach(() => rmSync(folder, { recursive: true }));

const starts = () => readFileSync(join(folder, 'starts'), 'utf8').length;

/** A server that says `words` and ends, the first so many times that it is started. */
function failing(times: number, words: string) {
  const script = `printf x >> "$0"; if [ $(wc -c < "$0") -le $1 ]; then printf "$2"; exit 2; fi; echo ready; exec sleep 60`;
  const command = ['sh', '-c', script, join(folder, 'starts'), String(times), words];
  return launch({ name: 'It', command, log: join(folder, 'log'), ready: /ready/, stopSignal: 'KILL' });
}

const PANIC = 'panic: address in use\\n\\ngoroutine 1\\nmain.a()\\nmain.b()\\nmain.main()\\n';

test('a server that crashes as it starts is started again', async () => {
  const server = await failing(2, PANIC);
  await server.stop();
  expect(starts()).toBe(3);
});

test('one that goes on crashing is reported by its cause, not by its stack', async () => {
  await expect(failing(9, PANIC)).rejects.toThrow('It did not start: panic: address in use');
  expect(starts()).toBe(3);
});

test('one that refuses to start is not started again', async () => {
  await expect(failing(9, 'The folder is of another version')).rejects.toThrow('another version');
  expect(starts()).toBe(1);
});

import { Writable } from 'node:stream';

/** Reserves standard output for the stream that it returns. Other writes, such as an action's log, go to standard error. */
export function takeStdout(): Writable {
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  // A host that has gone must not end the process while a request is in flight.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  return new Writable({ write: (chunk: Buffer, _encoding, done) => void write(chunk, done) });
}

// Runs a server unchanged, and keeps what it reads and writes: node tap.js <folder> <script> [arguments]
const { spawn } = require('node:child_process');
const { appendFileSync } = require('node:fs');
const { join } = require('node:path');

const [folder, ...script] = process.argv.slice(2);
const server = spawn(process.execPath, script, { stdio: ['pipe', 'pipe', 'inherit'] });

// To the file first, so that whoever has a message can find it there.
function copy(from, to, file) {
  from.on('data', (chunk) => appendFileSync(join(folder, file), chunk));
  from.pipe(to);
}

copy(process.stdin, server.stdin, 'received');
copy(server.stdout, process.stdout, 'sent');
process.on('SIGTERM', () => server.kill());
server.on('close', (code) => process.exit(code ?? 1));

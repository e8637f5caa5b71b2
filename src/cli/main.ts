#!/usr/bin/env node
import { Command } from 'commander';
import { addDev } from './dev';
import { addLocal } from './local';
import { addMcp } from './mcp';
import { addMigrate } from './migrate';
import { addOperate } from './operate';
import { errorLine } from './operate/terminal';
import { addProxy } from './proxy';
import { addServe } from './serve';
import { addToken } from './token';
import { addTour } from './tour/command';
import { addWorker } from './worker';

// A command loads Temporal's client, the worker and the server only when it runs, so that `--help` stays quick.
const program = new Command('onceward').description('Stops AI agents from doing things twice');
addTour(program);
addDev(program);
addWorker(program);
addServe(program);
addToken(program);
addMcp(program);
addProxy(program);
addLocal(program);
addMigrate(program);
addOperate(program);

program.parseAsync().catch((error: unknown) => {
  process.stderr.write(`${errorLine(error)}\n`, () => process.exit(1));
});

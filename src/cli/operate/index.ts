import type { Command } from 'commander';
import { addChanges } from './changes';
import { addLists } from './lists';
import { addObserved } from './observed';
import { addShow } from './show';
import { addVerify } from './verify';

/** The operator's commands. Each is a call of the client, and a way to print its answer. */
export function addOperate(program: Command): void {
  program.commandsGroup('Operator commands:');
  for (const add of [addLists, addObserved, addShow, addChanges, addVerify]) add(program);
}

import type { Command } from 'commander';
import { addDecisions } from './decide';
import { addInspection } from './inspect';
import { addOutage } from './outage';
import { addUpkeep } from './upkeep';

/** The operator's commands. Each is a call of the client, and a way to print its answer. */
export function addOperate(program: Command): void {
  program.commandsGroup('Operator commands:');
  for (const add of [addInspection, addDecisions, addOutage, addUpkeep]) add(program);
}

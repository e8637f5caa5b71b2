import { Command, InvalidArgumentError } from 'commander';
import * as admission from './admission/checks';
import { knockOuts as admissionKnockOuts } from './admission/knock-outs';
import * as pairs from './admission/pairs/checks';
import { knockOuts as pairKnockOuts } from './admission/pairs/knock-outs';
import { scenarios as admissionScenarios } from './admission/scenarios';
import * as tools from './admission/tools/checks';
import { knockOuts as toolKnockOuts } from './admission/tools/knock-outs';
import { scenarios as toolScenarios } from './admission/tools/scenarios';
import { exploreWithout, WALK_BOUNDS } from './checks';
import * as ending from './ending/checks';
import { knockOuts as endingKnockOuts } from './ending/knock-outs';
import { knockOuts } from './knock-outs';
import * as mcp from './mcp/checks';
import { loadRules } from './rules';
import { scenarios } from './scenarios';
import { explore, wander, type Result } from './search';

function whole(text: string) {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

const { deep, seed, traces } = new Command('npm run model --')
  .description("Model checks Onceward's rules, then knocks each safety rule out to show that the check notices")
  .option('--deep', 'wider bounds for actions and for one operation, and more random walks')
  .option('--seed <number>', 'for the random walks', whole, 1)
  .option('--traces', "print each knock-out's counter-example")
  .parse()
  .opts<{ deep?: boolean; seed: number; traces?: boolean }>();

const count = (states: number) => states.toLocaleString('en').padStart(10);
const steps = (trace: string[]) => trace.map((label, index) => `    ${index + 1}. ${label}`).join('\n');

function verdict({ violation }: Result) {
  if (!violation) return 'holds';
  process.exitCode = 1;
  return `BREAKS "${violation.property}"\n${steps(violation.trace)}`;
}

const rules = loadRules();
const totals = { states: 0, steps: 0 };

function tally(name: string, bounds: object, result: Result) {
  totals.states += result.states;
  console.log(
    `  ${name.padEnd(40)} ${Object.values(bounds).join('/')} ${count(result.states)} states  ${verdict(result)}`,
  );
}

console.log('Admission of actions: exhaustive, within requests/operations/interventions');
for (const scenario of admissionScenarios) {
  const bounds = deep ? scenario.deep : scenario.quick;
  tally(scenario.name, bounds, admission.explore(rules, scenario, bounds));
}

console.log('\nAdmission of wrapped tools: exhaustive, within operations/faults');
for (const scenario of toolScenarios)
  tally(scenario.name, scenario.deep, tools.explore(rules, scenario, scenario.deep));

console.log('\nPairs of calls: every combination');
for (const name of Object.keys(pairs.scenarios) as pairs.ScenarioName[]) tally(name, {}, pairs.explore(rules, name));

console.log('\nHow a call ends: exhaustive, within requests');
for (const scenario of ending.scenarios)
  tally(scenario.name, scenario.deep, ending.explore(rules, scenario, scenario.deep));

console.log('\nThe MCP proxy: exhaustive, within calls/faults');
for (const scenario of mcp.scenarios) tally(scenario.name, scenario.deep, mcp.explore(rules, scenario, scenario.deep));

console.log('\nOne operation: exhaustive, within ticks/attempts/lookups/interventions');
for (const scenario of scenarios) {
  const bounds = deep ? scenario.deep : scenario.quick;
  const result = explore(rules, scenario, bounds);
  tally(scenario.name, bounds, result);
  for (const property of scenario.loses ?? []) {
    const isLost = result.lost?.has(property);
    if (!isLost) process.exitCode = 1;
    console.log(`    ${isLost ? 'but loses' : 'SHOULD LOSE'} "${property}"`);
  }
}

const walks = deep ? 1000 : 30;
console.log(`\nSampled: ${walks} walks each, seed ${seed}, within ${Object.values(WALK_BOUNDS).join('/')}`);
for (const scenario of scenarios) {
  const result = wander(rules, scenario, WALK_BOUNDS, walks, seed);
  totals.steps += result.states;
  console.log(`  ${scenario.name.padEnd(40)} ${count(result.states)} steps  ${verdict(result)}`);
}

console.log('\nWith one rule knocked out');
const trials = [
  ...admissionKnockOuts.map((knockOut) => ({ knockOut, run: () => admission.exploreWithout(knockOut) })),
  ...toolKnockOuts.map((knockOut) => ({ knockOut, run: () => tools.exploreWithout(knockOut) })),
  ...pairKnockOuts.map((knockOut) => ({ knockOut, run: () => pairs.exploreWithout(knockOut) })),
  ...endingKnockOuts.map((knockOut) => ({ knockOut, run: () => ending.exploreWithout(knockOut) })),
  ...mcp.knockOuts.map((knockOut) => ({ knockOut, run: () => mcp.exploreWithout(knockOut) })),
  ...knockOuts.map((knockOut) => ({ knockOut, run: () => exploreWithout(knockOut) })),
];
for (const { knockOut, run } of trials) {
  const { violation, states } = run();
  const caught = violation?.property === knockOut.breaks;
  if (!caught) process.exitCode = 1;
  const found = violation ? `breaks "${violation.property}" in ${violation.trace.length} steps` : 'nothing breaks';
  console.log(`  ${caught ? 'caught' : 'MISSED'} ${count(states)} states  ${knockOut.rule}: ${found}`);
  if (violation && (traces || !caught)) console.log(steps(violation.trace));
}

const { user, system } = process.cpuUsage();
const work = `${count(totals.states).trim()} states, ${count(totals.steps).trim()} steps, ${trials.length} knock-outs`;
console.log(`\n${work}, ${Math.round((user + system) / 1e6)} s of CPU: ${process.exitCode ? 'FAILED' : 'passed'}`);

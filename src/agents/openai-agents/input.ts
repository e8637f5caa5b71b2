// `tool()` of OpenAI Agents parses a call's arguments inside `invoke`. They are needed before that: by the rules, by
// the tool's own `needsApproval`, and to know that a call with bad ones cannot have done anything.
import { OncewardError } from '../../domain/errors';
import { builds } from './builds';

interface Prepared {
  result: { success: true; value: unknown } | { success: false };
}

/** What the SDK offers to runners other than its own. */
interface RunnerUtilities {
  prepareFunctionToolInput(tool: object, text: string): Prepared | undefined;
  setFunctionToolPreparedInput(details: object, prepared: Prepared): void;
}

export type ParsedInput = Prepared['result'] & {
  /** Makes the `invoke` that gets these details use this result, or a copy of its value, and not parse again. */
  attachTo(details: object, copy?: unknown): void;
};

interface OwnTool {
  name: string;
  invoke: unknown;
}

const loaded: Promise<RunnerUtilities | undefined>[] = [];

/** The arguments as the tool will get them. There are none for a tool whose `invoke` is not from `tool()`. */
export async function parseInput(tool: OwnTool, text: string): Promise<ParsedInput | undefined> {
  for (const [index, load] of builds.entries()) {
    // Jest has no `import()`. A build that was needed and did not load is reported below.
    const utilities = await (loaded[index] ??= (load() as Promise<RunnerUtilities>).catch(() => undefined));
    const prepared = utilities?.prepareFunctionToolInput(tool, text);
    if (utilities && prepared) {
      const attachTo: ParsedInput['attachTo'] = (details, copy) => {
        const result = copy === undefined ? prepared.result : { success: true, value: copy };
        // The SDK uses each of these once.
        utilities.setFunctionToolPreparedInput(details, { ...prepared, result });
      };
      return { ...prepared.result, attachTo };
    }
  }
  // Unparsed arguments would give one wish two targets, or slip past `needsApproval`.
  if (isMadeBySdk(tool)) throw outOfReach(tool.name);
  return undefined;
}

/** The SDK leaves no mark on its `invoke`, but the source passes on an option, whose name no minifier changes. */
function isMadeBySdk({ invoke }: OwnTool): boolean {
  return String(invoke).includes('timeoutErrorFunction');
}

function outOfReach(name: string): OncewardError {
  const problem = 'it was made by a copy of @openai/agents-core that Onceward cannot load';
  const advice = 'Bundle both onceward and @openai/agents, or neither, and install one version of @openai/agents-core';
  return new OncewardError('invalid_input', `${name} cannot be protected: ${problem}. ${advice}.`);
}

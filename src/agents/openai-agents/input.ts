// `tool()` of OpenAI Agents parses a call's arguments inside `invoke`. They are needed before that: by the rules, by
// the tool's own `needsApproval`, and to know that a call with bad ones cannot have done anything.
import { OncewardError } from '../../domain/errors';
import { builds } from './builds';
import { checkSdk, installedVersion, isMadeBySdk, sdkChanged } from './internals';
import type { Prepared, RunnerUtilities, Sdk } from './internals';

export type ParsedInput = Prepared['result'] & {
  /** Makes the `invoke` that gets these details use this result, or a copy of its value, and not parse again. */
  attachTo?(details: object, copy?: unknown): void;
};

interface OwnTool {
  name: string;
  invoke: unknown;
  timeoutMs?: number;
}

const loaded: Promise<RunnerUtilities | undefined>[] = [];
const sdks: Promise<unknown>[] = [];

/** The arguments as the tool will get them. A tool whose `invoke` is not from `tool()` has no parser, so they are its JSON. */
export async function parseInput(tool: OwnTool, text: string): Promise<ParsedInput> {
  let hasParser = false;
  for (const [index, build] of builds.entries()) {
    // Jest has no `import()`. A build that was needed and did not load is reported below.
    const utilities = await (loaded[index] ??= (build.utilities() as Promise<RunnerUtilities>).catch(() => undefined));
    if (!utilities?.prepareFunctionToolInput) continue;
    hasParser = true;
    const prepared = utilities.prepareFunctionToolInput(tool, text);
    if (!prepared) continue;

    await checkSdk((await (sdks[index] ??= build.sdk())) as Sdk, utilities, tool);
    const attachTo: ParsedInput['attachTo'] = (details, copy) => {
      const result = copy === undefined ? prepared.result : { success: true, value: copy };
      // The SDK uses each of these once.
      utilities.setFunctionToolPreparedInput(details, { ...prepared, result });
    };
    return { ...prepared.result, attachTo };
  }
  // Unparsed arguments would give one wish two targets, or slip past `needsApproval`.
  if (!hasParser && installedVersion()) throw sdkChanged("parses a tool's arguments");
  if (isMadeBySdk(tool)) throw outOfReach(tool.name);
  return { success: true, value: readJson(text) };
}

function readJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function outOfReach(name: string): OncewardError {
  const problem = 'it was made by a copy of @openai/agents-core that Onceward cannot load';
  const advice = 'Bundle both onceward and @openai/agents, or neither, and install one version of @openai/agents-core';
  return new OncewardError('invalid_input', `${name} cannot be protected: ${problem}. ${advice}.`);
}

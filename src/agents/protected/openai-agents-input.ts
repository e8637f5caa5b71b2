// `tool()` of OpenAI Agents parses a call's arguments inside `invoke`. They are needed before that: by the rules, by
// the tool's own `needsApproval`, and to know that a call with bad ones cannot have done anything.
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

interface Prepared {
  result: { success: true; value: unknown } | { success: false };
}

/** What the SDK offers to runners other than its own. */
interface RunnerUtilities {
  prepareFunctionToolInput?(tool: object, text: string): Prepared | undefined;
  setFunctionToolPreparedInput(details: object, prepared: Prepared): void;
}

export type ParsedInput = Prepared['result'] & {
  /** Makes the `invoke` that gets these details use this result, and not parse again. */
  attachTo(details: object): void;
};

let loading: Promise<RunnerUtilities[]> | undefined;

/** The arguments as the tool will get them. There are none for a tool that `tool()` did not make. */
export async function parseInput(tool: object, text: string): Promise<ParsedInput | undefined> {
  for (const utilities of await (loading ??= loadUtilities())) {
    const prepared = utilities.prepareFunctionToolInput?.(tool, text);
    if (prepared) {
      return { ...prepared.result, attachTo: (details) => utilities.setFunctionToolPreparedInput(details, prepared) };
    }
  }
  return undefined;
}

/** The SDK has a build for each module format, and each knows only the tools that it made. */
async function loadUtilities(): Promise<RunnerUtilities[]> {
  const builds: RunnerUtilities[] = [];
  try {
    const sdk = require.resolve('@openai/agents');
    const requireFromSdk = createRequire(sdk);
    const path = requireFromSdk.resolve('@openai/agents-core/utils/internal');
    if (sdk in require.cache) builds.push(requireFromSdk(path));
    // The compiler would turn a plain `import()` into `require`.
    const importModule = new Function('url', 'return import(url)') as (url: string) => Promise<RunnerUtilities>;
    builds.push(await importModule(pathToFileURL(path.replace(/\.js$/, '.mjs')).href));
  } catch {
    // Older versions have no such entry point, and Jest has no `import()`.
  }
  return builds;
}

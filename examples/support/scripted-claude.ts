import type { Options } from '@anthropic-ai/claude-agent-sdk';

/**
 * The Claude Agent SDK starts a program of its own. With these options it talks only to a scripted model, has no tools
 * or settings of its own, inherits nothing from this environment, and keeps its files in `home`.
 */
export function scriptedClaude(modelUrl: string, home: string): Options {
  return {
    model: 'scripted',
    tools: [],
    settingSources: [],
    strictMcpConfig: true,
    cwd: home,
    env: {
      HOME: home,
      TMPDIR: home,
      CLAUDE_CONFIG_DIR: home,
      ANTHROPIC_BASE_URL: modelUrl,
      ANTHROPIC_API_KEY: 'none',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_TELEMETRY: '1',
      DISABLE_ERROR_REPORTING: '1',
      DISABLE_AUTOUPDATER: '1',
    },
  };
}

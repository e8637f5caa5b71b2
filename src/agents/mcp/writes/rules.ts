// What a developer's rules and a server's hints make of its tools.
import type { ToolAnnotations } from '@modelcontextprotocol/client';
import { kindOfTool } from '../../../domain/mcp/servers';
import { defineTool, defineTools, onlyReads, requireTools } from '../../tools/rules';
import type { ProtectedTool, Rule } from '../../tools/rules';
import { isWhole } from '../transports/json';
import { inputOf, type CallParams } from './call';

export interface Choice {
  /** By the server's own names for its tools. */
  rules?: Record<string, Rule | undefined>;
  /** The writes, in place of the server's hints. */
  only?: string[];
}

export type Kind = ReturnType<typeof kindOfTool>;

/** The host says nothing of where a user's message begins, so an identical call this soon may be a retry. */
const COOLDOWN = '15m';

export class ServerRules {
  readonly #rules: Map<string, Rule | undefined>;
  readonly #only?: string[];
  #checked = false;

  /** Throws `invalid_input` for a misspelt rule. */
  constructor({ rules = {}, only }: Choice) {
    defineTools(Object.keys(rules), rules);
    this.#rules = new Map(Object.entries(rules));
    this.#only = only;
  }

  /** Whether a rule or `--only` names a tool that has yet to be looked for. */
  get needsCheck(): boolean {
    return !this.#checked && (this.#rules.size > 0 || this.#only !== undefined);
  }

  /** Throws until the server has had every tool that is named: with a typing error, the one that was meant is missed. */
  check(names: string[]): void {
    if (!this.needsCheck) return;
    requireTools(this.#only ?? [], names, '--only names');
    requireTools([...this.#rules.keys()], names, 'There is a rule for');
    this.#checked = true;
  }

  /** The kind of a tool, or with `params` of one call of it. */
  kindOf(name: string, listed: { annotations?: ToolAnnotations } | undefined, params?: CallParams): Kind {
    const rule = this.#rules.get(name);
    const mayRead = params && typeof rule === 'object' && rule.read && isWhole(params);
    if (mayRead && onlyReads(rule, inputOf(params))) return 'read';
    return kindOfTool({ ...listed?.annotations, rule, isInOnly: this.#only?.includes(name) });
  }

  /** The write as an action, whose name is `server` and then its own. */
  protect(server: string, name: string): ProtectedTool {
    const given = this.#rules.get(name);
    const { rule, action } = defineTool(`${server}.${name}`, {
      cooldown: COOLDOWN,
      ...(typeof given === 'object' && given),
    });
    return { rule, action: { ...action, mcpName: name } };
  }
}

/** What a server calls itself, as a part of an action's name. */
export function toActionName(server = 'mcp'): string {
  return server.replace(/[^\w.-]+/g, '-').slice(0, 60);
}

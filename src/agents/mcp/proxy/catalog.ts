import { SERVER_INFO_META_KEY, type Implementation, type Tool } from '@modelcontextprotocol/client';
import { OncewardError } from '../../../domain/errors';
import type { ProtectedTool } from '../../tools/rules';
import { envelopeOf, type CallParams, type Params } from '../writes/call';
import { ServerRules, toActionName, type Choice, type Kind } from '../writes/rules';
import type { Peer } from './peer';

/** A server whose cursors never end must not keep every call waiting. */
const MOST_PAGES = 100;

/** The server's tools, and which of them are writes. */
export class Catalog {
  readonly #rules: ServerRules;
  #tools?: Promise<Map<string, Tool>>;
  #latest?: Map<string, Tool>;
  #serverName?: string;

  /** Throws `invalid_input` for a misspelt rule. */
  constructor(
    private readonly server: Peer,
    private readonly fingerprint: string,
    { rules = {}, only }: Choice,
  ) {
    this.#rules = new ServerRules({ rules, only });
    const watched = Object.entries(rules).find(([, rule]) => typeof rule === 'object' && rule.harmless);
    if (watched) {
      const why = "the proxy cannot see a server's own requests, so leave it out";
      throw new OncewardError('invalid_input', `Invalid rule for ${watched[0]}: harmless: ${why}.`);
    }
  }

  /** Whether a rule or `--only` names a tool that has yet to be looked for. */
  get needsCheck(): boolean {
    return this.#rules.needsCheck;
  }

  /** Takes what the server says of itself. */
  noteServer(info: unknown): void {
    const { name } = Object(info) as Partial<Implementation>;
    if (typeof name === 'string') this.#serverName ??= name;
  }

  forget(): void {
    this.#tools = undefined;
  }

  /**
   * The tools that the server lists, or those that it last listed. It rejects if the first list lacks a tool that a
   * rule or `--only` names: with a typing error, the tool that was meant would go unprotected.
   */
  tools(during: Params): Promise<Map<string, Tool>> {
    this.#tools ??= this.#list(during).then((listed) => {
      if (!listed) this.forget();
      else this.#rules.check([...listed.keys()]);
      this.#latest = listed ?? this.#latest;
      return this.#latest ?? new Map();
    });
    return this.#tools;
  }

  /** The kind of a tool, or with `params` of one call of it. */
  kindOf(name: string, listed: Tool | undefined, params?: CallParams): Kind {
    return this.#rules.kindOf(name, listed, params);
  }

  /**
   * The write as an action. Its name has the hash of the command or URL, which may hold a secret that is changed, so its
   * operations are found under a second name without that. It throws if the server's name is not known yet.
   */
  protect(name: string): ProtectedTool {
    // With no handshake, the server's name comes with its list. Under another name, a write would miss the earlier ones.
    if (this.#serverName === undefined && !this.#latest) throw new Error('The server did not list its tools');
    const server = toActionName(this.#serverName);
    const { rule, action } = this.#rules.protect(`${server}-${this.fingerprint}`, name);
    // The only request in view is the proxy's own, to the server, and `Peer` says what came of that.
    return { rule, action: { ...action, formerly: [`${server}-any.${name}`], harmless: () => true } };
  }

  async #list(during: Params): Promise<Map<string, Tool> | undefined> {
    const listed = new Map<string, Tool>();
    const _meta = envelopeOf(during);
    let cursor: unknown;
    for (let page = 0; page < MOST_PAGES; page++) {
      const response = await this.server.request('tools/list', { _meta, cursor }).catch(() => undefined);
      if (!response || !('result' in response) || !Array.isArray(response.result.tools)) return undefined;
      const { tools, nextCursor, _meta: about } = response.result;
      this.noteServer(about?.[SERVER_INFO_META_KEY]);
      for (const tool of tools as (Tool | null)[]) if (tool) listed.set(tool.name, tool);
      if (!nextCursor) break;
      cursor = nextCursor;
    }
    return listed;
  }
}

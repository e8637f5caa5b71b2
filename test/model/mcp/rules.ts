import type { Rules } from '../rules';

export type McpRules = Rules &
  typeof import('../../../src/domain/mcp/requests') &
  typeof import('../../../src/domain/mcp/responses') &
  typeof import('../../../src/domain/mcp/tasks') &
  typeof import('../../../src/domain/mcp/declines') &
  typeof import('../../../src/domain/mcp/answers') &
  typeof import('../../../src/domain/mcp/servers');

export const TWICE = 'no wish is carried out twice';
export const HELD = 'a model that has read everything is not held';
export const NOTHING = '"nothing happened" is true';
export const DONE = '"done" is true';
export const FREE = 'what may have been done is not left free to run again';
export const PAGED = 'nobody is paged without doubt';
export const OWN = "a result that is given is this call's own";
export const SAID = 'a decision is what a user who could know has said';
export const GUARDED = 'a tool that may write is protected';

export type Property =
  | typeof TWICE
  | typeof HELD
  | typeof NOTHING
  | typeof DONE
  | typeof FREE
  | typeof PAGED
  | typeof OWN
  | typeof SAID
  | typeof GUARDED;

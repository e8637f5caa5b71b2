export { defineAction } from './domain/action';
export type {
  Action,
  ActionDefinition,
  Actor,
  ContractDefinition,
  ExecuteContext,
  LookupAnswer,
  LookupContext,
  Receipt,
} from './domain/action';
export type { Duration } from './domain/duration';
export { NoEffectError, OncewardError, UncertainError, type ErrorCode } from './domain/errors';

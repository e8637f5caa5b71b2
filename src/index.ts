export { defineAction } from './domain/action/definition';
export type {
  Action,
  ActionDefinition,
  Actor,
  ContractDefinition,
  ExecuteContext,
  Link,
  LookupAnswer,
  LookupContext,
  Receipt,
  Requester,
} from './domain/action/definition';
export type { Duration } from './domain/duration';
export { NoEffectError, OncewardError, UncertainError, type ErrorCode } from './domain/errors';
export type { Evidence, Finding, Layer } from './domain/operation/diagnosis';
export type { Decision, Event } from './domain/operation/events';
export type { Effect, Outcome, Status } from './domain/operation/outcome';
export { currentAttempt, type CurrentAttempt } from './attempts/outgoing';
export { isAnswer as isOncewardAnswer } from './agents/results';
export type { Rule, ToolRule } from './agents/protect';
export { createClient, type Client } from './client/client';
export type { OperationRef } from './client/context';
export type { Explanation, Listed, ListRequest, Operation, Page } from './client/inspect';
export type { CancelRequest, ReconcileRequest, ReviewRequest } from './client/intervene';
export type { ConfirmRequest } from './client/late';
export type { RetryRequest } from './client/retry';
export type { ClientOptions, TemporalOptions } from './client/settings';
export type { RunRequest, SubmitRequest } from './client/submit';
export type { Role, Token, TokenRequest, Tokens } from './client/tokens';
export type { Earlier, Refusal, StatusReport, TurnResult } from './agents/results';
export type { CallOptions, Turn, TurnOptions } from './agents/turn';
export type { Erased, EraseRequest, Left, PruneRequest } from './client/operate/erase';
export type { Pause, PauseRequest, Resumed, Scope } from './client/operate/pause';
export type { Rechecked, RecheckRequest } from './client/operate/recheck';
export type { UnsubscribeRequest } from './client/operate/unsubscribe';
export type { Difference, Mismatch, Verified, VerifyRequest } from './client/operate/verify';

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
export type { LimitDefinition } from './domain/action/limit';
export type { ProviderLink } from './domain/action/link';
export type { Duration } from './domain/duration';
export { NoEffectError, OncewardError, UncertainError, type ErrorCode } from './domain/errors';
export type { OperationVerb } from './domain/operation/allowed';
export type { Evidence, Finding, Layer } from './domain/operation/diagnosis';
export type { Decision, Event } from './domain/operation/events';
export type { Effect, Outcome, Status } from './domain/operation/outcome';
export { currentAttempt, type CurrentAttempt } from './engine/wire/outgoing';
export { isAnswer as isOncewardAnswer } from './agents/answers/results';
export type { OutgoingRequest } from './domain/ending/request';
export type { Rule, ToolRule } from './agents/tools/rules';
export { protect, type FunctionCall, type Protected, type Rules } from './agents/tools/functions';
export { createClient, type Client } from './client/client';
export type { OperationRef } from './engine/context';
export type { Explanation, Operation } from './queries/inspect';
export type { Inbox, InboxFilter, InboxRequest, InboxTotal, Need, NextRequest, Waiting } from './queries/inbox';
export type { Listed, ListedOperation } from './ledger/lists/listed';
export type { ListFilter, ListRequest, Page } from './queries/list';
export type { Figures, Overview, OverviewRequest, Period, Settled } from './queries/overview';
export type { Others, Related } from './queries/related';
export type { Moment } from './domain/moment';
export type { ClientOptions, TemporalOptions } from './client/settings';
export type { RunRequest, SubmitRequest } from './client/submit';
export type { Role, Token, TokenRequest, Tokens } from './ledger/tokens';
export type { Earlier, Refusal, StatusReport, TurnResult, Withdrawal } from './agents/answers/results';
export type { Question } from './agents/turns/questions';
export type { ApprovalOptions, ToolOptions } from './agents/tools/actions';
export type { SavedTurn } from './agents/turns/saved-turn';
export type { CallOptions, Turn, TurnOptions } from './agents/turns/turn';
export type { Left } from './engine/erasure';
export type { Difference, Mismatch, Verified, VerifyRequest } from './queries/verify';
export type { Answer, Answered, Change } from './commands/answer';
export type { Batched, BatchRequest, BatchResult } from './commands/batch';
export type { CancelRequest } from './commands/cancel';
export type { ClearFlagRequest } from './commands/clear-flag';
export type { ConfirmObjectRequest, ConfirmRequest } from './commands/confirm';
export type { Erased, EraseRequest } from './commands/erase';
export type { Kept } from './commands/late-word';
export type { Reported, ReportedRequest } from './commands/mark-reported';
export type { Pause, Paused, PauseRequest, Scope } from './commands/pause';
export type { PruneRequest } from './commands/prune';
export type { Rechecked, RecheckRequest } from './commands/recheck';
export type { ReconcileRequest } from './commands/reconcile';
export type { FailObjectRequest, FailureRequest } from './commands/report-failure';
export type { ReportObjectRequest } from './commands/report-object';
export type { ReviewRequest } from './commands/request';
export type { Resumed, ResumeRequest } from './commands/resume';
export type { RetryRequest } from './commands/retry';
export type { Unsubscribed, UnsubscribeRequest } from './commands/unsubscribe';

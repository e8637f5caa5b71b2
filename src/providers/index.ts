export { resendEmail, type ResendEmailOptions } from './email/resend';
export { smtpEmail, type SmtpEmailOptions } from './email/smtp';
export { githubComment, githubIssue, type GithubCommentOptions, type GithubIssueOptions } from './github/actions';
export { slackMessage, type SlackMessageOptions } from './slack/message';
export { stripeRefund, type StripeRefundOptions } from './stripe';
export { zendeskTicket, type ZendeskTicketOptions } from './zendesk';

export {
  httpAction,
  type HttpAction,
  type HttpActionDefinition,
  type HttpGet,
  type HttpLookupContext,
} from './http/action';
export { ietfIdempotency, stripeV1, stripeV2 } from './http/presets';
export type { HttpReceipt } from './http/receipt';
export type { HttpRules, ReplyMatch } from './http/reply';
export type { HttpRequest } from './http/request';
export type { HttpReply } from './http/transport';
export { classifyNetworkError } from './network-error';

export type { Mailbox } from './email/mailbox';
export type { Overrides, PerTenant } from './settings';

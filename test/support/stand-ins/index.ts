import { startGithubComments, startGithubIssues } from './github';
import type { HttpStandIn } from './http';
import { startResend } from './resend';
import { startSlack } from './slack';
import { startSmtp } from './smtp';
import type { StandIn, StandInOptions } from './stand-in';
import { startStripe } from './stripe';
import { startZendesk } from './zendesk';

export { CREDENTIAL, type Fault, type StandIn, type StandInOptions } from './stand-in';
export type { HttpStandIn } from './http';

export interface StandInEntry<Started = StandIn> {
  /** The factory's name. */
  name: string;
  protocol: 'http' | 'smtp';
  start(options?: StandInOptions): Promise<Started>;
}

export const httpStandIns: StandInEntry<HttpStandIn>[] = [
  { name: 'stripeRefund', protocol: 'http', start: startStripe },
  { name: 'resendEmail', protocol: 'http', start: startResend },
  { name: 'githubIssue', protocol: 'http', start: startGithubIssues },
  { name: 'githubComment', protocol: 'http', start: startGithubComments },
  { name: 'slackMessage', protocol: 'http', start: startSlack },
  { name: 'zendeskTicket', protocol: 'http', start: startZendesk },
];

/** Every ready-made action, with a loopback server that follows its provider's documented contract. */
export const standIns: StandInEntry[] = [
  ...httpStandIns,
  { name: 'smtpEmail', protocol: 'smtp', start: () => startSmtp() },
];

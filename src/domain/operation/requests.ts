import type { KeptRequest } from '../ending/evidence';
import type { Event } from './events';

/** The HTTP writes that an attempt's answer came with. */
export const requestsOf = (event: Event): KeptRequest[] => ('requests' in event && event.requests) || [];

/** Such as `POST api.stripe.com: 402`. */
export function describeRequest({ method, host, status, stopped }: KeptRequest): string {
  return `${method} ${host}: ${stopped ? 'a resend, stopped before it left' : (status ?? 'no answer')}`;
}

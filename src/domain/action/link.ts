import type { Action } from './definition';

/** Where an operator can look at an operation in the provider's own records. */
export interface ProviderLink {
  /** Always `http:` or `https:`. */
  url: string;
  /** Such as `Stripe`. */
  provider?: string;
}

/** A link is a convenience, so a faulty one must not keep anyone from reading the operation. */
export function linkOf(
  action: Action,
  payloadText: string,
  ids: { objectId?: string; operationId: string },
): ProviderLink | undefined {
  try {
    const link = action.link?.(JSON.parse(payloadText), ids);
    if (!link) return undefined;
    const { url, provider } = typeof link === 'string' ? { url: link, provider: undefined } : link;
    // The payload may be a model's, and a `javascript:` URL would run in the console.
    const { protocol, href } = new URL(url);
    if (protocol !== 'https:' && protocol !== 'http:') return undefined;
    return typeof provider === 'string' ? { url: href, provider } : { url: href };
  } catch {
    return undefined;
  }
}

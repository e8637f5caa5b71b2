// Sources for the lookup: https://docs.slack.dev/messaging/message-metadata and
// https://docs.slack.dev/reference/methods/conversations.history.
import { z } from 'zod';
import type { Link } from '../../domain/action/definition';
import { optional } from '../fields';
import { httpAction, type HttpAction } from '../http/action';
import { textAt } from '../http/reply';
import { idLike, linkTo } from '../link';
import type { Overrides, PerTenant } from '../settings';
import { slackAnswers } from './answers';

// Slack advises this limit, and may cut or split what is longer.
const MAX_TEXT = 4000;
// A dot here would make Slack drop the metadata, with only a warning.
const EVENT_TYPE = 'onceward_operation';

/** Keeps `<!channel>` and `<https://a|b>` from becoming a mention and a disguised link. */
function escape(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

const input = z.strictObject({
  // History cannot be read by name, and a name would be a second target for the same channel.
  channel: z
    .string()
    .trim()
    .regex(/^[CDG][A-Z0-9]{2,30}$/, "expected a channel's ID, such as C0123ABCDEF, and not its name")
    .describe("The channel's ID, such as C0123ABCDEF"),
  text: z.string().min(1).max(MAX_TEXT).describe('The message'),
  threadTs: optional(
    z
      .string()
      .trim()
      .regex(/^\d{1,12}\.\d{6}$/, "expected a message's ts, such as 1700000000.000100"),
  ).describe("To reply in a thread: the ts of the thread's first message"),
});

const output = z.object({ channel: z.string(), ts: z.string() });
const posted = output.extend({ ok: z.literal(true) });
const page = z.object({
  messages: z.array(z.looseObject({ ts: z.string() })),
  has_more: z.boolean().optional(),
  response_metadata: z.object({ next_cursor: z.string().optional() }).optional(),
});

export interface SlackMessageOptions extends Overrides<typeof input> {
  /** Needs `chat:write`, and for lookups the `history` scope of each kind of channel. */
  token: PerTenant;
  /** The API's address. The default is `https://slack.com/api`. */
  baseUrl?: PerTenant;
}

/** The message or, until it is known, its thread or channel. */
function link({ channel, threadTs }: z.output<typeof input>, { objectId }: { objectId?: string }): Link {
  const ts = idLike(/^\d+\.\d+$/, objectId) ?? threadTs;
  return linkTo('Slack', 'https://slack.com', {
    path: ts ? ['archives', channel, `p${ts.replace('.', '')}`] : ['archives', channel],
    query: threadTs ? { thread_ts: threadTs, cid: channel } : {},
  });
}

/**
 * Posts a message or a thread reply. Slack has no idempotency keys, so a lost answer is settled by message metadata.
 *
 * @example
 * const post = slackMessage({ token: process.env.SLACK_BOT_TOKEN! });
 */
export function slackMessage(options: SlackMessageOptions): HttpAction<typeof input, z.output<typeof output>> {
  const { token, baseUrl, ...overrides } = options;
  return httpAction({
    ...slackAnswers,
    name: 'slack_message',
    description: 'Post a message in a Slack channel or thread',
    input,
    output,
    target: ({ channel, threadTs }) => (threadTs ? `${channel}/${threadTs}` : channel),
    sharedTarget: true,
    contract: 'none',
    baseUrl: baseUrl ?? 'https://slack.com/api',
    credential: token,
    request: ({ channel, text, threadTs }, { operationId }) => ({
      path: ['chat.postMessage'],
      form: {
        channel,
        text: escape(text),
        thread_ts: threadTs,
        // Otherwise Slack would fetch any URL that the model wrote.
        unfurl_links: false,
        unfurl_media: false,
        metadata: JSON.stringify({ event_type: EVENT_TYPE, event_payload: { operation_id: operationId } }),
      },
    }),
    receipt(body) {
      const { channel, ts } = posted.parse(body);
      return { objectId: ts, result: { channel, ts } };
    },
    async lookup({ channel, threadTs }, { get, operationId, since }) {
      const path = [threadTs ? 'conversations.replies' : 'conversations.history'];
      const filter = {
        channel,
        ts: threadTs,
        oldest: Math.floor(+since / 1000),
        include_all_metadata: true,
        limit: 200,
      };
      for (let cursor: string | undefined; ;) {
        const { body } = await get({ path, query: { ...filter, cursor } });
        if (textAt(body, 'error')) throw new Error(`Slack answered ${textAt(body, 'error')}`);
        const { messages, has_more, response_metadata } = page.parse(body);
        const ours = messages.find(
          ({ metadata }) =>
            textAt(metadata, 'event_type') === EVENT_TYPE &&
            textAt(metadata, 'event_payload', 'operation_id') === operationId,
        );
        if (ours) return { found: true, objectId: ours.ts, result: { channel, ts: ours.ts } };
        cursor = response_metadata?.next_cursor;
        if (cursor) continue;
        if (has_more) throw new Error('Slack has more messages, but sent no cursor');
        return { found: false };
      }
    },
    link,
    ...overrides,
  });
}

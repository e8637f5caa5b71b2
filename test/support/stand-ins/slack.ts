import { slackMessage } from 'onceward/providers';
import { serve, type Answer, type HttpStandIn } from './http';
import { CREDENTIAL, type StandInOptions } from './stand-in';

const CHANNEL = 'C0123ABCDEF';
// What Slack gives apps outside its marketplace, whatever they ask for.
const PAGE_SIZE = 15;

interface Message {
  ts: string;
  text: string;
  thread_ts?: string;
  metadata?: { event_type: string };
}

function error(name: string): Answer {
  return { status: 200, body: { ok: false, error: name } };
}

export async function startSlack({ now = Date.now }: StandInOptions = {}): Promise<HttpStandIn> {
  const messages: Message[] = [];
  let made = 0;
  const add = (message: Omit<Message, 'ts'>): string => {
    const ts = `${Math.floor(now() / 1000)}.${String(messages.length + 1).padStart(6, '0')}`;
    messages.push({ ...message, ts });
    return ts;
  };
  const server = await serve({
    requestIdHeader: 'x-slack-req-id',
    errors: {
      'rate-limit': { ...error('ratelimited'), status: 429, headers: { 'retry-after': '7' } },
      rejection: error('not_in_channel'),
      'unknown-error': error('novel_error'),
      'server-error': error('internal_error'),
    },
    handle({ path, headers, fields }) {
      if (headers.authorization !== `Bearer ${CREDENTIAL}`) return error('invalid_auth');
      if (fields.channel !== CHANNEL) return error('channel_not_found');
      if (path === '/chat.postMessage') {
        if (!fields.text) return error('no_text');
        const metadata: Message['metadata'] = JSON.parse(fields.metadata ?? 'null');
        const kept = /^[\w-]+$/.test(metadata?.event_type ?? '');
        made++;
        const ts = add({ text: fields.text, thread_ts: fields.thread_ts, metadata: kept ? metadata : undefined });
        const warning = metadata && !kept ? 'invalid_metadata_schema' : undefined;
        return { status: 200, body: { ok: true, channel: CHANNEL, ts, warning } };
      }
      const lists: Record<string, Message[]> = {
        '/conversations.history': messages.filter(({ thread_ts }) => !thread_ts).reverse(),
        '/conversations.replies': messages.filter(({ ts, thread_ts }) => (thread_ts ?? ts) === fields.ts),
      };
      const all = lists[path]?.filter(({ ts }) => Number(ts) > Number(fields.oldest ?? 0));
      if (!all) return error('unknown_method');
      const end = Number(fields.cursor ?? 0) + PAGE_SIZE;
      const shown = all.slice(end - PAGE_SIZE, end).map(({ metadata, ...message }) => ({
        ...message,
        metadata: metadata && (fields.include_all_metadata === 'true' ? metadata : { event_type: metadata.event_type }),
      }));
      const has_more = end < all.length;
      const response_metadata = { next_cursor: has_more ? String(end) : '' };
      return { status: 200, body: { ok: true, messages: shown, has_more, response_metadata } };
    },
  });
  return {
    ...server,
    action: (baseUrl, { credential = CREDENTIAL, ...rest } = {}) =>
      slackMessage({ token: credential, baseUrl, ...rest }),
    input: { channel: CHANNEL, text: 'The deploy is done.' },
    changedInput: { channel: CHANNEL, text: 'The deploy failed.' },
    countObjects: () => made,
    seed: (count) => Array.from({ length: count }, () => add({ text: 'Hello' })),
  };
}

import { html } from 'hono/html';
import type { Explanation } from '../../client/inspect';
import type { Event } from '../../domain/operation/events';
import { ago, instant, span, type Content, type Markup } from './format';
import { sentence } from './history';

type Tone = 'good' | 'doubt' | 'nothing' | 'open';

interface Mark {
  from: number;
  to: number;
  tone: Tone;
  title: string;
  label?: string;
}

const LEGEND: Record<Tone, string> = {
  good: 'succeeded or found',
  doubt: 'doubt',
  nothing: 'no effect, or nothing found',
  open: 'in flight',
};

const ENDINGS: Partial<Record<Event['type'], Tone>> = {
  attempt_succeeded: 'good',
  attempt_rejected: 'nothing',
  attempt_uncertain: 'doubt',
  attempt_expired: 'doubt',
};

const TICKS = [1, 10, 60, 600, 3600, 21_600, 86_400, 604_800, 2_592_000].map((seconds) => seconds * 1000);

function attempts(events: Event[], now: number): Mark[] {
  const marks = new Map<number, Mark>();
  for (const event of events) {
    if (!('attempt' in event)) continue;
    const [mark, tone, title] = [marks.get(event.attempt), ENDINGS[event.type], sentence(event)];
    if (event.type === 'attempt_started') {
      marks.set(event.attempt, { from: event.at, to: now, tone: 'open', title, label: String(event.attempt) });
    } else if (mark && tone) Object.assign(mark, { to: event.at, tone, title });
  }
  return [...marks.values()];
}

function lookups(events: Event[]): Mark[] {
  return events.flatMap((event): Mark[] => {
    if (event.type !== 'lookup_found' && event.type !== 'lookup_missed') return [];
    const tone = event.type === 'lookup_found' ? 'good' : event.failed ? 'doubt' : 'nothing';
    return [{ from: event.startedAt, to: event.at, tone, title: sentence(event) }];
  });
}

/** Those of `items` that are at least `gap` percent to the right of the last one kept. */
function spaced<Item>(items: Item[], place: (item: Item) => number, gap: number): Item[] {
  let last = -Infinity;
  return items.filter((item) => place(item) - last >= gap && (last = place(item)) >= 0);
}

/** When the provider stored a failure under the latest key, after which its window is of no use. */
function spentAt(events: Event[], from = Infinity): number | undefined {
  return events.find((event) => 'keySpent' in event && event.keySpent && event.at > from)?.at;
}

function windowSentence({ keyWindow, now }: Explanation, spent?: number): string {
  if (spent) return 'The key is spent.';
  if (!keyWindow) return 'The provider has no idempotency keys.';
  if (now > keyWindow.until) return `The key's window closed ${ago(keyWindow.until, now)}.`;
  return `The key's window closes in ${span(keyWindow.until - now)}, at ${instant(keyWindow.until)}.`;
}

/** Attempts and lookups against the key's window. The scale is logarithmic: attempts take seconds, and a window a day. */
export function timeline(events: Event[], explanation: Explanation, open: boolean): Content {
  const { keyWindow, now } = explanation;
  const [sent, looked] = [attempts(events, now), lookups(events)];
  const start = sent[0]?.from;
  if (start === undefined) return undefined;

  const end = Math.max(start + 1000, open ? now : (events.at(-1)?.at ?? now), keyWindow?.until ?? 0);
  const scale = (elapsed: number): number => Math.log1p(Math.max(0, elapsed) / 250);
  const place = (at: number): number => (100 * scale(at - start)) / scale(end - start);
  const x = (at: number): string => `${place(at).toFixed(2)}%`;

  const bar = ({ from, to, tone, title }: Mark, y: number): Markup =>
    html`<line class="mark ${tone}" x1="${x(from)}" x2="${x(to)}" y1="${y}" y2="${y}"
      ><title>${title}, ${instant(to)}</title></line
    >`;
  const band = (style: string, from: number, to: number): Markup =>
    html`<line class="${style}" x1="${x(from)}" x2="${x(to)}" y1="36" y2="36" />`;
  const ticks = spaced([0, ...TICKS.filter((tick) => start + tick <= end)], (tick) => place(start + tick), 14);
  const spent = spentAt(events, keyWindow?.from);
  const tones = new Set([...sent, ...looked].map(({ tone }) => tone));

  return html`<figure class="timeline">
    <div class="lanes" aria-hidden="true"><span>Key</span><span>Attempts</span><span>Lookups</span></div>
    <svg
      height="146"
      role="img"
      aria-label="The attempts and lookups of the history below, drawn against the key's window"
    >
      ${ticks.map(
        (tick, index) =>
          html`<line class="grid" x1="${x(start + tick)}" x2="${x(start + tick)}" y1="18" y2="126" />
            <text class="${index % 2 ? 'minor' : ''}" x="${x(start + tick)}" y="141"
              >${tick === 0 ? '0' : span(tick)}</text
            >`,
      )}
      ${
        keyWindow
          ? [
              band('window whole', keyWindow.from, keyWindow.until),
              band('window', keyWindow.from, Math.min(spent ?? Infinity, keyWindow.until)),
            ]
          : html`<text class="none" x="8" y="40">none</text>`
      }
      ${spent && html`<text class="none" x="${x(spent)}" dx="6" y="40">spent</text>`}
      ${sent.map((mark) => bar(mark, 76))}
      ${spaced(sent, ({ from }) => place(from), 6).map(({ from, label }) => html`<text x="${x(from)}" y="64">${label}</text>`)}
      ${looked.length > 0 ? looked.map((mark) => bar(mark, 108)) : html`<text class="none" x="8" y="112">none</text>`}
      ${open && html`<line class="now" x1="${x(now)}" x2="${x(now)}" y1="16" y2="126" /><text x="${x(now)}" y="11">now</text>`}
    </svg>
    <figcaption>
      <span class="legend">${[...tones].map((tone) => html`<span class="${tone}">${LEGEND[tone]}</span>`)}</span>
      Time since the first attempt, on a log scale. ${open && windowSentence(explanation, spent)}
    </figcaption>
  </figure>`;
}

import { html } from 'hono/html';
import type { Explanation } from '../../../queries/inspect';
import type { Event } from '../../../domain/operation/events';
import { isClosed, type Outcome } from '../../../domain/operation/outcome';
import { visibleLine } from '../../../domain/visible';
import type { Content, Markup } from '../format';
import { ago, instant, span } from '../time';
import type { Tone } from '../words';
import { sentence } from './history';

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
  processing: 'with the provider',
  bad: 'failed at the provider',
  errored: 'ended in an error',
};

const ENDINGS: Partial<Record<Event['type'], Tone>> = {
  attempt_succeeded: 'good',
  attempt_rejected: 'nothing',
  attempt_uncertain: 'doubt',
  attempt_errored: 'errored',
  attempt_expired: 'doubt',
};

const RESULTS = new Set<Event['type']>(['lookup_found', 'confirmed', 'failure_reported', 'decision_recorded']);

const TICKS = [1, 10, 60, 600, 3600, 21_600, 86_400, 604_800, 2_592_000].map((seconds) => seconds * 1000);

const isProcessing = (event: Event): boolean => 'processing' in event && event.processing === true;

function attempts(events: Event[], now: number): Mark[] {
  const marks = new Map<number, Mark>();
  for (const event of events) {
    if (!('attempt' in event)) continue;
    const title = sentence(event);
    if (event.type === 'attempt_started') {
      marks.set(event.attempt, { from: event.at, to: now, tone: 'open', title, label: String(event.attempt) });
      continue;
    }
    const mark = marks.get(event.attempt);
    const tone = ENDINGS[event.type];
    if (mark && tone) Object.assign(mark, { to: event.at, tone: isProcessing(event) ? 'processing' : tone, title });
  }
  return [...marks.values()];
}

function lookupTone(event: Event): Tone {
  if (event.type === 'lookup_missed') return event.failed ? 'doubt' : 'nothing';
  return isProcessing(event) ? 'processing' : 'good';
}

function lookups(events: Event[]): Mark[] {
  return events.flatMap((event): Mark[] => {
    if (event.type !== 'lookup_found' && event.type !== 'lookup_missed') return [];
    return [{ from: event.startedAt, to: event.at, tone: lookupTone(event), title: sentence(event) }];
  });
}

/** How long the provider had it before its result came, and the failures that it reported. */
function providerMarks(events: Event[], { status }: Outcome, now: number): Mark[] {
  const failures = events
    .filter(({ type }) => type === 'failure_reported')
    .map((event): Mark => ({ from: event.at, to: event.at, tone: 'bad', title: sentence(event) }));
  const taken = events.find(isProcessing);
  if (!taken) return failures;

  const ending = events.slice(taken.seq).find((event) => RESULTS.has(event.type) && !isProcessing(event));
  const to = status === 'processing' ? now : (ending?.at ?? now);
  const marks: Mark[] = [{ from: taken.at, to, tone: 'processing', title: 'The provider had it' }];
  if (ending && status === 'succeeded') marks.push({ from: to, to, tone: 'good', title: sentence(ending) });
  return [...marks, ...failures];
}

/** Those of `items` that are at least `gap` percent to the right of the last one kept. */
function spaced<Item>(items: Item[], place: (item: Item) => number, gap: number): Item[] {
  const kept: Item[] = [];
  for (const item of items) {
    const last = kept.at(-1);
    if (last === undefined || place(item) - place(last) >= gap) kept.push(item);
  }
  return kept;
}

/** When the provider stored a failure under the latest key, after which its window is of no use. */
function spentAt(events: Event[], from = Infinity): number | undefined {
  return events.find((event) => 'keySpent' in event && event.keySpent && event.at > from)?.at;
}

function windowSentence({ keyWindow, now }: Explanation, spent?: number): string {
  if (spent) return 'The key is spent.';
  if (!keyWindow) return 'No idempotency key protects this operation.';
  if (now > keyWindow.until) return `The key's window closed ${ago(keyWindow.until, now)}.`;
  return `The key's window closes in ${span(keyWindow.until - now)}, at ${instant(keyWindow.until)}.`;
}

/** Attempts and lookups against the key's window. The scale is logarithmic: attempts take seconds, and a window a day. */
export function timeline(events: Event[], explanation: Explanation, outcome: Outcome): Content {
  const { keyWindow, now } = explanation;
  const open = !isClosed(outcome);
  const [sent, looked, later] = [attempts(events, now), lookups(events), providerMarks(events, outcome, now)];
  const start = sent[0]?.from;
  if (start === undefined) return undefined;

  const end = Math.max(start + 1000, open ? now : (events.at(-1)?.at ?? now), keyWindow?.until ?? 0);
  const scale = (elapsed: number): number => Math.log1p(Math.max(0, elapsed) / 250);
  const place = (at: number): number => (100 * scale(at - start)) / scale(end - start);
  const x = (at: number): string => `${place(at).toFixed(2)}%`;

  const bar = ({ from, to, tone, title }: Mark, y: number): Markup =>
    html`<line class="mark ${tone}" x1="${x(from)}" x2="${x(to)}" y1="${y}" y2="${y}"
      ><title>${visibleLine(title)}, ${instant(to)}</title></line
    >`;
  const band = (style: string, from: number, to: number): Markup =>
    html`<line class="${style}" x1="${x(from)}" x2="${x(to)}" y1="36" y2="36" />`;
  const ticks = spaced([0, ...TICKS.filter((tick) => start + tick <= end)], (tick) => place(start + tick), 14);
  const spent = spentAt(events, keyWindow?.from);
  const tones = new Set([...sent, ...looked, ...later].map(({ tone }) => tone));
  const bottom = later.length > 0 ? 158 : 126;

  return html`<figure class="timeline">
    <div class="lanes" aria-hidden="true">
      <span>Key</span><span>Attempts</span><span>Lookups</span>${later.length > 0 && html`<span>Provider</span>`}
    </div>
    <svg
      height="${bottom + 20}"
      role="img"
      aria-label="The attempts and lookups of the history below, drawn against the key's window"
    >
      ${ticks.map(
        (tick, index) =>
          html`<line class="grid" x1="${x(start + tick)}" x2="${x(start + tick)}" y1="18" y2="${bottom}" />
            <text class="${index % 2 ? 'minor' : ''}" x="${x(start + tick)}" y="${bottom + 15}"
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
      ${later.map((mark) => bar(mark, 140))}
      ${open && html`<line class="now" x1="${x(now)}" x2="${x(now)}" y1="16" y2="${bottom}" /><text x="${x(now)}" y="11">now</text>`}
    </svg>
    <figcaption>
      <span class="legend">${[...tones].map((tone) => html`<span class="${tone}">${LEGEND[tone]}</span>`)}</span>
      Time since the first attempt, on a log scale.
      ${open && outcome.status !== 'processing' && windowSentence(explanation, spent)}
    </figcaption>
  </figure>`;
}

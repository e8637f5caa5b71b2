import { html } from 'hono/html';
import type { Figures, Overview, Period } from '../../../queries/overview';
import type { Token } from '../../../ledger/tokens';
import { count } from '../../../commands/answer';
import { name, number, type Markup, type Query } from '../format';
import { page } from '../layout';
import { noSuchNote, tenantFilter } from '../lists/filters';
import { listUrl } from '../lists/place';
import { dateTime, span } from '../time';
import { chart, table, type Chart, type Series } from './chart';

const LAYERS: Record<keyof Figures['stopped'], string> = {
  agent_loop: 'A model asked again',
  replay: 'A call was replayed',
  delivery: 'A step was redelivered',
};

function meanTime({ settled: { withoutPerson, withPerson } }: Figures): number {
  const both = [withoutPerson, withPerson];
  const time = both.reduce((sum, { count, meanTime = 0 }) => sum + count * meanTime, 0);
  return time / Math.max(1, withoutPerson.count + withPerson.count);
}

function chartsOf({ total, buckets }: Period, openDoubts: number): Chart[] {
  const counted = (label: string, read: (figures: Figures) => number): Series => ({
    label,
    values: buckets.map(read),
    total: number(read(total)),
  });
  const { withoutPerson, withPerson } = total.settled;
  const settled = withoutPerson.count + withPerson.count;
  const layers = Object.keys(LAYERS) as (keyof typeof LAYERS)[];
  const mean = (time?: number): string => (time === undefined ? '–' : span(time));

  return [
    {
      title: 'Operations',
      figure: number(total.operations),
      series: [{ label: 'Accepted', values: buckets.map(({ operations }) => operations) }],
      format: number,
    },
    {
      title: 'Duplicates stopped',
      figure: number(layers.reduce((sum, layer) => sum + total.stopped[layer], 0)),
      series: layers.map((layer) => counted(LAYERS[layer], ({ stopped }) => stopped[layer])),
      format: number,
    },
    {
      title: 'Doubt settled',
      // Rounded down, so that 100% means all.
      figure: settled > 0 ? `${Math.floor((100 * withoutPerson.count) / settled)}%` : '–',
      unit: settled > 0 ? 'without a person' : undefined,
      parts: { 'Still open': number(openDoubts) },
      series: [
        counted('Without a person', ({ settled }) => settled.withoutPerson.count),
        counted('By a person', ({ settled }) => settled.withPerson.count),
      ],
      format: number,
    },
    {
      title: 'Mean time to settle',
      figure: settled > 0 ? span(meanTime(total)) : '–',
      series: [{ label: 'Mean', values: buckets.map(meanTime) }],
      parts: { 'Without a person': mean(withoutPerson.meanTime), 'By a person': mean(withPerson.meanTime) },
      format: span,
    },
  ];
}

function section(
  title: string,
  period: Period,
  openDoubts: number,
  nameOf: (from: number) => string,
  last: string,
): Markup {
  const times = period.buckets.map(({ from }) => nameOf(from));
  const charts = chartsOf(period, openDoubts);
  return html`<section class="period" aria-label="${title}">
    <h2>${title}</h2>
    <div class="charts">${charts.map((one) => chart(one, times, [times[0] ?? '', last]))}</div>
    ${table(charts, times)}
  </section>`;
}

const openNote = (openDoubts: number, { tenant }: Query): Markup =>
  html`<p class="note doubt">
    <a href="${listUrl('all', { tenant, status: 'unknown' })}">${count(openDoubts, 'doubt')}</a>
    ${openDoubts === 1 ? 'is' : 'are'} still open. The shares and times below are only of those that were settled.
  </p>`;

export function overviewPage(
  token: Token,
  view: Query,
  { day, week, openDoubts, incomplete, noSuch }: Overview,
): Markup {
  return page(
    { title: 'Overview', token, section: 'Overview' },
    html`<div class="top">
        <div>
          <h1>Overview</h1>
          <p>What Onceward did for ${name(token.tenant ?? view.tenant ?? 'all tenants')}. Times are in UTC.</p>
        </div>
        ${tenantFilter(token, '/console/overview', view)}
      </div>
      ${noSuchNote(noSuch, view)} ${openDoubts > 0 && openNote(openDoubts, view)}
      ${incomplete && html`<p class="note doubt">Older operations are still being counted, so these figures may be too low.</p>`}
      ${section('The last 24 hours', day, openDoubts, (from) => dateTime(from).slice(0, 16), 'now')}
      ${section('The last 7 days', week, openDoubts, (from) => dateTime(from).slice(0, 10), 'today')}`,
  );
}

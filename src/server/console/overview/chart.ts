import { html } from 'hono/html';
import type { Content, Markup } from '../format';

/** One colour of a chart. Several are stacked. */
export interface Series {
  label: string;
  values: number[];
  /** For the whole period. With it, the series is in the legend. */
  total?: string;
}

export interface Chart {
  title: string;
  /** The headline figure. */
  figure: string;
  unit?: string;
  series: Series[];
  /** More figures, which have no colour of their own. */
  parts?: Record<string, string>;
  format(value: number): string;
}

const HEIGHT = 72;
/** The share of its column that a bar fills. */
const FILL = 0.76;

const percent = (share: number): string => `${(100 * share).toFixed(2)}%`;

/** A figure over a small bar chart. `times` names each bar; `ends` are the labels under the first and the last. */
export function chart(
  { title, figure, unit, series, parts = {}, format }: Chart,
  times: string[],
  ends: [string, string],
): Markup {
  const sums = times.map((_, at) => series.reduce((sum, { values }) => sum + (values[at] ?? 0), 0));
  const peak = Math.max(...sums);

  function bar(time: string, at: number): Content {
    let top = HEIGHT;
    return series.map(({ label, values }, index) => {
      const value = values[at] ?? 0;
      if (value === 0) return undefined;
      // A minimum height keeps a small value visible beside a large one.
      const height = Math.max(1.5, ((HEIGHT - 4) * value) / peak);
      top -= height;
      return html`<rect
        class="series-${index}"
        x="${percent((at + (1 - FILL) / 2) / times.length)}"
        width="${percent(FILL / times.length)}"
        y="${top.toFixed(1)}"
        height="${height.toFixed(1)}"
        ><title>${time}. ${label}: ${format(value)}</title></rect
      >`;
    });
  }

  const highest = peak > 0 ? `The highest is ${format(peak)}, for ${times[sums.indexOf(peak)]}.` : 'There were none.';
  return html`<figure class="card chart">
    <figcaption><strong>${title}</strong> <b>${figure}</b> ${unit}</figcaption>
    <p class="axis" aria-hidden="true">${peak > 0 ? `Highest: ${format(peak)}` : 'None'}</p>
    <svg height="${HEIGHT}" role="img" aria-label="${title}. ${highest}">${times.map(bar)}</svg>
    <p class="axis" aria-hidden="true"><span>${ends[0]}</span><span>${ends[1]}</span></p>
    <ul class="legend">
      ${series.map(({ label, total }, index) => total && html`<li class="series-${index}">${label} <b>${total}</b></li>`)}
      ${Object.entries(parts).map(([label, value]) => html`<li>${label} <b>${value}</b></li>`)}
    </ul>
  </figure>`;
}

/** The same numbers, for whoever cannot see or hover over a bar. */
export function table(charts: Chart[], times: string[]): Markup {
  const columns = charts.flatMap(({ title, series, format }) =>
    series.map(({ label, values }) => ({
      heading: series.length > 1 ? `${title}: ${label.toLowerCase()}` : title,
      values,
      format,
    })),
  );
  return html`<details>
    <summary>As a table</summary>
    <div class="card wide" tabindex="0">
      <table>
        <tr>
          <th scope="col">From (UTC)</th>
          ${columns.map(({ heading }) => html`<th scope="col">${heading}</th>`)}
        </tr>
        ${times.map(
          (time, at) =>
            html`<tr>
              <th scope="row">${time}</th>
              ${columns.map(({ values, format }) => html`<td>${values[at] ? format(values[at]) : '–'}</td>`)}
            </tr>`,
        )}
      </table>
    </div>
  </details>`;
}

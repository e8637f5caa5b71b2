export const LIST_STYLE = `
.tiles { display: grid; grid-template-columns: repeat(3, minmax(0, 1fr)); gap: 0.8rem; margin: 0.8rem 0; }
.tile { display: grid; grid-template-columns: auto 1fr; gap: 0 0.9rem; align-content: center; padding: 0.7rem 1rem; border: 1px solid var(--line); border-radius: 10px; background: var(--card); color: inherit; text-decoration: none; }
.tile b { grid-row: span 2; align-self: center; color: var(--tone); font-size: 1.9rem; }
.tile span { font-size: 0.85rem; }
.tile:hover { border-color: var(--tone); }
.tile[aria-current=true] { border-color: var(--tone); box-shadow: 0 0 0 1px var(--tone); }
.paused { display: flex; flex-wrap: wrap; align-items: center; gap: 0.5rem 1rem; }
.paused > :first-child { flex: 1 1 20rem; min-width: 0; }
.totals a { display: inline-block; min-width: 1.5rem; text-decoration: none; }
.totals a:hover, .totals [aria-current=true] th a { text-decoration: underline; }
.totals .zero { color: var(--quiet); }
.totals td:last-child { padding-right: 0; }
.totals .buttons { justify-content: end; }
.totals button { min-height: 0; padding: 0.2rem 0.7rem; font-size: 0.9rem; }
.pause form { margin: 0.4rem 0 0.8rem; }

.filters { display: flex; flex-wrap: wrap; align-items: end; gap: 0.5rem 0.7rem; margin-top: 0.7rem; }
.filters > label { flex: 1 1 8rem; min-width: 0; margin: 0; color: var(--quiet); font-size: 0.85rem; }
.filters :is(input, select) { color: var(--ink); font-size: 15px; }
.filters .buttons { gap: 0.8rem; }
.bar { position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; align-items: center; gap: 0.5rem; padding: 0.5rem 0; background: var(--page); }
.bar .check { min-width: 8.5rem; padding-left: calc(0.9rem + 1px); }
.bar + h2 { margin-top: 0.3rem; }

.rows { container-type: inline-size; margin: 0 0 0.8rem; padding: 0; border: 1px solid var(--line); border-radius: 10px; background: var(--card); list-style: none; overflow: clip; }
.rows:not(:has(li)) { display: none; }
.row { display: flex; }
.row + .row { border-top: 1px solid var(--line); }
.row:hover, .row:has(:checked) { background: color-mix(in srgb, var(--accent) 6%, var(--card)); }
.select { flex: none; display: flex; align-items: center; width: 2.2rem; margin: 0; padding-left: 0.9rem; }
.row > a { flex: 1; display: grid; grid-template: 'what gist state when' / minmax(0, 17rem) minmax(0, 1fr) auto auto; gap: 0.1rem 1rem; align-items: center; min-width: 0; padding: 0.45rem 0.9rem; color: inherit; text-decoration: none; outline-offset: -2px; scroll-margin: 5rem; }
.row > a > span > :not(.badge) { display: block; }
.what { grid-area: what; }
.gist { grid-area: gist; }
.state { grid-area: state; }
.when { grid-area: when; min-width: 7.5rem; text-align: right; white-space: nowrap; }
.what .quiet, .gist, .when { font-size: 0.87rem; }
.preview, .why { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.result { color: var(--tone); }
.row > p { min-width: 0; padding: 0 0.9rem; }
.requests { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(24rem, 100%), 1fr)); gap: 0 0.8rem; }
.request .check { margin-bottom: 0.5rem; }
.request:not(:has(:checked)) { border-style: dashed; background: none; }
.request p.quiet { margin-bottom: 0; font-size: 0.85rem; }

@container (max-width: 56rem) {
  .row > a { grid-template: 'what gist state' 'what gist when' / minmax(0, 2fr) minmax(0, 3fr) auto; }
  .row > a > .when > code { display: none; }
  .row > a > .gist > .preview { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; white-space: normal; }
  .state { text-align: right; }
}
@container (max-width: 36rem) {
  .row > a { grid-template: 'what what' 'gist gist' 'state when' / auto minmax(0, 1fr); }
  .when { min-width: 0; font-size: 0.8rem; white-space: normal; }
}
@media (max-width: 46rem) {
  .tiles { gap: 0.4rem; }
  .tile { display: block; padding: 0.5rem; font-size: 0.85rem; text-align: center; }
  .tile b { display: block; font-size: 1.5rem; }
  .tile span, .totals :is(thead, .zero) { display: none; }
  .totals, .totals tbody { display: block; }
  .totals tr { display: flex; flex-wrap: wrap; gap: 0.2rem 0.9rem; padding: 0.5rem 0; }
  .totals tr:first-child { padding-top: 0; border: 0; }
  .totals :is(th, td) { min-width: 0; padding: 0; }
  .totals :is(th, td:last-child) { flex-basis: 100%; }
  .totals a { min-width: 0; }
  .totals [data-label]::before { content: attr(data-label) ' '; color: var(--quiet); font-size: 0.85rem; }
  .totals .buttons { justify-content: start; }
  .totals button { min-height: 2.3rem; }
  .bar .check { min-width: 7.7rem; }
  .bar button { padding-inline: 0.6rem; }
  .filters :is(input, select) { font-size: 16px; }
}
`;

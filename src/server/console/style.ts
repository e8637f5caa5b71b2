export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --ink: #1a1f29; --quiet: #586173; --line: #d9dde4; --edge: #868fa0;
  --accent: #2456c4; --good: #14713d; --doubt: #935300; --bad: #b3261e;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #11141a; --card: #1a1e27; --ink: #e3e6ec; --quiet: #9ba4b5; --line: #303644; --edge: #6b7588;
    --accent: #8db1ff; --good: #62cf8f; --doubt: #f0b354; --bad: #ff9088;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
header, main, footer { padding: 0.6rem max(1rem, 50vw - 39rem); }
h1 { margin: 0.4rem 0; font-size: 1.55rem; line-height: 1.25; }
h2 { margin: 0 0 0.5rem; font-size: 1rem; }
p { margin: 0.4rem 0; }
a, .link { color: var(--accent); }
code, kbd { font: 0.87em ui-monospace, monospace; }
mark { background: none; color: var(--bad); font-weight: 600; }
q { quotes: '"' '"'; }
q::before, q::after, .quiet, dt, figcaption, footer { color: var(--quiet); }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
.text { white-space: pre-wrap; unicode-bidi: isolate; }
.id { user-select: all; padding: 0.1em 0.3em; border-radius: 4px; background: var(--page); }
.risk { color: var(--doubt); }
.skip:not(:focus) { position: absolute; top: -4rem; }

header { display: flex; flex-wrap: wrap; align-items: center; gap: 0.5rem 1.25rem; background: var(--card); border-bottom: 1px solid var(--line); }
header nav, header form, .buttons, .chips { display: flex; align-items: center; gap: 0.5rem; }
header nav { gap: 1rem; }
header nav a { padding: 0.3rem 0; text-decoration: none; }
[role=search] { flex: 1 1 18rem; }
header [role=search] input { max-width: 26rem; margin: 0; }
.who { color: var(--quiet); font-size: 0.9rem; }
footer { padding-bottom: 1.5rem; font-size: 0.85rem; }
kbd { margin-left: 0.5rem; padding: 0 0.35em; border: 1px solid var(--line); border-radius: 4px; }

input, textarea, button { font: inherit; color: inherit; }
input:not([type=radio]), textarea { display: block; width: 100%; margin-top: 0.2rem; padding: 0.35rem 0.6rem; border: 1px solid var(--edge); border-radius: 6px; background: var(--card); }
textarea { resize: vertical; }
label { display: block; margin: 0.6rem 0; }
button { flex: none; padding: 0.35rem 0.9rem; border: 1px solid var(--edge); border-radius: 6px; background: var(--card); cursor: pointer; }
main button { min-height: 2.6rem; }
.primary { border-color: var(--accent); background: var(--accent); color: var(--card); font-weight: 600; }
.link { padding: 0; border: 0; background: none; }
fieldset { min-width: 0; margin: 0; padding: 0; border: 0; }
legend, legend h2 { margin: 0; padding: 0; }
summary { color: var(--accent); cursor: pointer; }
form + details, p + details { margin-top: 0.8rem; }
.choice { display: grid; grid-template-columns: auto 1fr; gap: 0 0.5rem; margin: 0.4rem 0; padding: 0.5rem 0.6rem; border: 1px solid var(--line); border-radius: 6px; cursor: pointer; }
.choice > span { grid-column: 2; color: var(--quiet); font-size: 0.9rem; }
.choice:has(:checked) { border-color: var(--accent); box-shadow: 0 0 0 1px var(--accent); }
.choice:has(:disabled) { border-style: dashed; color: var(--quiet); cursor: not-allowed; }
form:not(:has([value=executed]:checked)) .if-executed { display: none; }

.card { margin-bottom: 0.8rem; padding: 0.8rem 1rem; border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.narrow { max-width: 30rem; margin: 10vh auto; }
.note { margin: 0.6rem 0; padding: 0.6rem 0.9rem; border-left: 4px solid var(--tone, var(--accent)); border-radius: 4px; background: var(--card); }
.good, .succeeded { --tone: var(--good); }
.doubt, .unknown, .abandoned { --tone: var(--doubt); }
.bad, .failed { --tone: var(--bad); }
.open, .pending, .awaiting_approval { --tone: var(--accent); }
.nothing, .cancelled { --tone: var(--edge); }
.badge { padding: 0.1rem 0.55rem; border: 1px solid var(--tone); border-radius: 1rem; color: var(--tone); font-size: 0.8rem; font-weight: 600; white-space: nowrap; vertical-align: middle; }
.badge.cancelled { color: var(--quiet); }
.chips { flex-wrap: wrap; margin: 0.7rem 0; }
.chip { display: inline-block; padding: 0.25rem 0.8rem; border: 1px solid var(--line); border-radius: 1rem; background: var(--card); color: inherit; text-decoration: none; }
.chip[aria-current=true] { border-color: var(--accent); color: var(--accent); }

.rows, .history { margin: 0; padding: 0; list-style: none; }
.rows a { display: grid; grid-template-columns: 15rem 9.5rem 1fr 6.5rem 9.5rem; gap: 0 0.8rem; align-items: baseline; margin-top: -1px; padding: 0.5rem 0.9rem; border: 1px solid var(--line); background: var(--card); color: inherit; text-decoration: none; outline-offset: -2px; scroll-margin: 4rem; }
.rows a:hover { background: var(--page); }
.rows time { text-align: right; }
time { font-variant-numeric: tabular-nums; }

.heading { margin: 0.4rem 0 1rem; }
.jump { display: none; }
.columns { display: grid; grid-template: 'first side' auto 'last side' 1fr / minmax(0, 1fr) 29rem; gap: 0 0.8rem; }
.first { grid-area: first; }
.side { grid-area: side; }
.last { grid-area: last; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(16rem, 1fr)); gap: 0 0.8rem; }
dl { display: grid; grid-template-columns: fit-content(33%) minmax(0, 1fr); gap: 0.3rem 1rem; margin: 0; }
dd { margin: 0; }
.side dl { font-size: 0.9rem; }
.history li { display: grid; grid-template-columns: 10.5rem minmax(0, 1fr); gap: 0 0.6rem; padding: 0.25rem 0; border-top: 1px solid var(--line); font-size: 0.93rem; }

.timeline { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: 0 1rem; margin: 0 1rem 0 0; font-size: 0.85rem; }
.lanes { display: grid; grid-template-rows: 40px 32px 32px; padding-top: 26px; }
.timeline svg { width: 100%; overflow: visible; }
.timeline text { fill: var(--quiet); font-size: 12px; text-anchor: middle; }
.timeline .none { text-anchor: start; }
.timeline .grid { stroke: var(--line); }
.timeline .now { stroke: var(--ink); stroke-dasharray: 3 3; }
.timeline .window { stroke: var(--accent); stroke-width: 16; opacity: 0.4; }
.timeline .whole { opacity: 0.1; }
.timeline .mark { stroke: var(--tone); stroke-width: 12; stroke-linecap: round; }
.timeline .mark.nothing { stroke-width: 8; }
figcaption { grid-column: 1 / -1; margin-top: 0.4rem; }
.legend { display: flex; flex-wrap: wrap; gap: 0 1rem; }
.legend span::before { content: ''; display: inline-block; width: 0.7em; height: 0.7em; margin-right: 0.35em; border-radius: 50%; background: var(--tone); }

@media (max-width: 62rem) {
  .columns, .jump { display: block; }
  .rows a { grid-template: 'what state' 'why why' 'id time' / 1fr auto; }
  .what { grid-area: what; }
  .state { grid-area: state; text-align: right; }
  .why { grid-area: why; }
}
@media (max-width: 36rem) {
  body { font-size: 16px; }
  footer { display: none; }
  h1 { font-size: 1.3rem; }
  .history li, .last dl { display: block; }
  .timeline .minor { display: none; }
}
`;

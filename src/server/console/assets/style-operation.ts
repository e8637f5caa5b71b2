export const OPERATION_STYLE = `
.way { display: flex; justify-content: space-between; gap: 1rem; font-size: 0.9rem; }
.way a { padding: 0.2rem 0; text-decoration: none; }
.heading { margin: 0.2rem 0 0.9rem; }
.heading .top bdi { display: inline-block; max-width: 100%; }
.jump { display: none; }
.columns { display: grid; grid-template: 'first side' auto 'last side' 1fr / minmax(0, 1fr) 29rem; gap: 0 0.8rem; }
.first { grid-area: first; }
.side { grid-area: side; }
.last { grid-area: last; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(16rem, 100%), 1fr)); gap: 0 0.8rem; }
.side dl { font-size: 0.9rem; }

#decide[inert] { opacity: 0.5; }
#decide > form + details { margin-top: 0.6rem; }
#decide > details[open] { margin-bottom: 0.6rem; }
#stale { margin-top: 0; }
.choice { display: grid; grid-template-columns: auto 1fr; gap: 0 0.5rem; margin: 0.4rem 0; padding: 0.5rem 0.6rem; border: 1px solid var(--line); border-radius: 6px; cursor: pointer; }
.choice > span { grid-column: 2; color: var(--quiet); font-size: 0.87rem; }
.choice:has(:checked) { border-color: var(--accent); box-shadow: 0 0 0 1px var(--accent); }
.choice:has(:disabled) { border-style: dashed; color: var(--quiet); cursor: not-allowed; }
form:not(:has([value=executed]:checked)) .if-executed { display: none; }

.history { margin: 0; padding: 0; list-style: none; }
.history li { display: grid; grid-template-columns: 10.5rem minmax(0, 1fr); gap: 0 0.6rem; padding: 0.3rem 0; border-top: 1px solid var(--line); font-size: 0.9rem; }
.history time { color: var(--quiet); }
.others h2 { margin-top: 0; }

.timeline { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: 0 1rem; margin: 0 1rem 0 0; font-size: 0.85rem; }
.lanes { display: grid; grid-auto-rows: 32px; grid-template-rows: 40px; padding-top: 26px; }
.timeline svg { width: 100%; overflow: visible; }
.timeline text { fill: var(--quiet); font-size: 12px; text-anchor: middle; }
.timeline .none { text-anchor: start; }
.timeline .grid { stroke: var(--line); }
.timeline .now { stroke: var(--ink); stroke-dasharray: 3 3; }
.timeline .window { stroke: var(--accent); stroke-width: 16; opacity: 0.4; }
.timeline .whole { opacity: 0.1; }
.timeline .mark { stroke: var(--tone); stroke-width: 12; stroke-linecap: round; }
.timeline .mark.nothing { stroke: var(--edge); stroke-width: 8; }
.timeline figcaption { grid-column: 1 / -1; margin-top: 0.4rem; }
.legend { display: flex; flex-wrap: wrap; gap: 0 1rem; }
.legend > [class]::before { content: ''; display: inline-block; width: 0.7em; height: 0.7em; margin-right: 0.4em; border-radius: 50%; background: var(--tone); }

@media (max-width: 62rem) {
  .columns, .jump { display: block; }
}
@media (max-width: 36rem) {
  .history li { display: block; }
  .timeline .minor { display: none; }
}
`;

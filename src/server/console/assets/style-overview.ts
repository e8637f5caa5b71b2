export const OVERVIEW_STYLE = `
.series-0 { --tone: light-dark(#3b6fe0, #7ea6ff); }
.series-1 { --tone: light-dark(#c9760a, #f0b354); }
.series-2 { --tone: light-dark(#3d4656, #d5dae4); }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(16rem, 1fr)); gap: 0 0.8rem; }
.chart figcaption { font-size: 0.85rem; }
.chart figcaption strong { display: block; font-size: 0.95rem; font-weight: 400; }
.chart figcaption b { color: var(--ink); font-size: 1.7rem; }
.chart svg { display: block; width: 100%; border-bottom: 1px solid var(--edge); overflow: visible; }
.chart rect { fill: var(--tone); }
.axis { display: flex; justify-content: space-between; margin: 0.2rem 0; color: var(--quiet); font-size: 0.75rem; }
.chart .legend { display: block; margin: 0.5rem 0 0; padding: 0; font-size: 0.85rem; }
.chart li { display: flex; align-items: baseline; }
.chart li b { margin-left: auto; padding-left: 0.5rem; font-weight: 600; }
.wide { overflow-x: auto; font-size: 0.9rem; }
.wide :is([scope=row], td) { font-weight: 400; white-space: nowrap; }
`;

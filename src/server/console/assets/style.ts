/** What every page shares. */
export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f4f5f8; --card: #fff; --ink: #1a1f29; --quiet: #586173; --line: #dde1e8; --edge: #868fa0;
  --accent: #2456c4; --good: #14713d; --doubt: #935300; --bad: #b3261e;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #11141a; --card: #1a1e27; --ink: #e3e6ec; --quiet: #9ba4b5; --line: #303644; --edge: #6b7588;
    --accent: #8db1ff; --good: #62cf8f; --doubt: #f0b354; --bad: #ff9088;
  }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.45 system-ui, sans-serif; overflow-wrap: break-word; }
header, main, footer { padding: 0.6rem max(1rem, 50vw - 39rem); }
h1 { margin: 0.4rem 0; font-size: 1.5rem; line-height: 1.25; }
h2 { margin: 1rem 0 0.5rem; font-size: 1rem; }
h2 .quiet { font-size: 0.85rem; font-weight: 400; }
p { margin: 0.4rem 0; }
a, .link { color: var(--accent); }
code, kbd { font: 0.87em ui-monospace, monospace; }
mark { background: none; color: var(--bad); font-weight: 600; }
q { quotes: '"' '"'; }
q::before, q::after, .quiet, dt, figcaption, footer { color: var(--quiet); }
time, table, b { font-variant-numeric: tabular-nums; }
p time, .paused time { white-space: nowrap; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
.text { white-space: pre-wrap; unicode-bidi: isolate; }
.id { user-select: all; padding: 0.1em 0.3em; border-radius: 4px; background: var(--page); }
.risk { color: var(--doubt); }
.skip:not(:focus), .unseen { position: absolute; left: -200vw; width: 10rem; }

header { display: flex; flex-wrap: wrap; align-items: center; gap: 0.5rem 1rem; background: var(--card); border-bottom: 1px solid var(--line); }
header nav, header form, .buttons, .chips, .check { display: flex; align-items: center; gap: 0.5rem; }
header nav { gap: 0.1rem; }
header nav a { padding: 0.35rem 0.6rem; border-radius: 6px; color: var(--quiet); text-decoration: none; white-space: nowrap; }
header nav a:is(:hover, [aria-current=page]) { background: color-mix(in srgb, var(--accent) 10%, var(--card)); color: var(--accent); }
.brand { padding-left: 1.7rem; background: url(icon.svg) left / 1.25rem no-repeat; }
[role=search] { flex: 1 1 18rem; }
header [role=search] input { max-width: 26rem; margin: 0; }
.who { min-width: 0; color: var(--quiet); font-size: 0.9rem; }
.who span { min-width: 0; }
footer { padding-bottom: 1.5rem; font-size: 0.85rem; }
kbd { margin-left: 0.5rem; padding: 0 0.35em; border: 1px solid var(--line); border-radius: 4px; }

input, textarea, select, button { font: inherit; color: inherit; accent-color: var(--accent); }
input:not([type=radio], [type=checkbox]), textarea, select { display: block; width: 100%; min-width: 0; min-height: 2.3rem; margin-top: 0.2rem; padding: 0.35rem 0.6rem; border: 1px solid var(--edge); border-radius: 6px; background: var(--card); }
[type=checkbox] { flex: none; width: 1.1rem; height: 1.1rem; margin: 0; }
textarea { resize: vertical; }
label { display: block; margin: 0.6rem 0; }
.check { margin: 0; cursor: pointer; }
.check > span { min-width: 0; }
button, .button { flex: none; display: inline-block; align-content: center; max-width: 100%; min-height: 2.3rem; padding: 0.4rem 0.9rem; border: 1px solid var(--edge); border-radius: 6px; background: var(--card); color: inherit; text-decoration: none; cursor: pointer; }
button:hover, .button:hover { border-color: var(--accent); }
.primary { border-color: var(--accent); background: var(--accent); color: var(--card); font-weight: 600; }
.link { min-height: 0; padding: 0; border: 0; background: none; }
.buttons, .chips { flex-wrap: wrap; }
fieldset { min-width: 0; margin: 0; padding: 0; border: 0; }
legend { margin: 0; padding: 0; }
summary { padding: 0.2rem 0; color: var(--accent); cursor: pointer; }
.inline { display: flex; flex-wrap: wrap; align-items: center; gap: 0.5rem; }
.inline label { display: flex; align-items: center; gap: 0.5rem; margin: 0; color: var(--quiet); }
.inline label input:not([type=hidden]) { width: 11rem; margin: 0; color: var(--ink); }
.top { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: 0.3rem 1rem; margin-bottom: 0.6rem; }
.top > * { min-width: 0; }

.card { min-width: 0; margin: 0 0 0.8rem; padding: 0.8rem 1rem; border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
.card h2 { margin-top: 0; }
.narrow { max-width: 30rem; margin: 10vh auto; }
.note { margin: 0.6rem 0; padding: 0.6rem 0.9rem; border-left: 4px solid var(--tone, var(--accent)); border-radius: 6px; background: color-mix(in srgb, var(--tone, var(--accent)) 9%, var(--card)); }
.good { --tone: var(--good); }
.doubt { --tone: var(--doubt); }
.bad { --tone: var(--bad); }
.open { --tone: var(--accent); }
.nothing, .errored { --tone: var(--quiet); }
.processing { --tone: light-dark(#6b3fc4, #c3a6ff); }
.badge { padding: 0.15rem 0.6rem; border-radius: 1rem; background: color-mix(in srgb, var(--tone) 11%, var(--card)); box-shadow: inset 0 0 0 1px color-mix(in srgb, var(--tone) 30%, var(--card)); color: var(--tone); font-size: 0.8rem; font-weight: 600; white-space: nowrap; vertical-align: middle; }
.chips { margin: 0.7rem 0; }
.chip { padding: 0.35rem 0.9rem; border: 1px solid var(--line); border-radius: 1rem; background: var(--card); color: inherit; text-decoration: none; }
dl { display: grid; grid-template-columns: fit-content(33%) minmax(0, 1fr); gap: 0.3rem 1rem; margin: 0; }
dt { max-width: 11rem; }
dd { margin: 0; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 0.3rem 0.6rem; text-align: right; }
th:first-child { padding-left: 0; text-align: left; }
[scope=col] { color: var(--quiet); font-size: 0.85rem; font-weight: 400; }
tr:has([scope=row]) { border-top: 1px solid var(--line); }

@media (max-width: 36rem) {
  body { font-size: 16px; }
  footer { display: none; }
  h1 { font-size: 1.3rem; }
  header { justify-content: space-between; }
  header nav, [role=search] { order: 1; }
  .who { font-size: 0.8rem; }
  main button, main .button { min-height: 2.7rem; }
  dl { display: block; }
  dt { max-width: none; font-size: 0.85rem; }
  dd + dt { margin-top: 0.4rem; }
}
`;

// The style sheet of every page. It uses the reader's own fonts, and follows their choice of light or dark.

import { COLOURS } from './chart.js';

const PALETTE = `
:root { color-scheme: light dark;
  --paper: #fcfbf8; --card: #f4f2ec; --ink: #1b2329; --soft: #5a646c; --rule: #e2dfd6; --grey: #8b949b;
  --good: #17704a; --bad: #b3362b; --warn: #8a5a00;
  --c0: #0b6e8a; --c1: #d1620f; --c2: #7a55b8; --c3: #3d8b3d; --c4: #c2407e; --c5: #9c7c00; --c6: #3f6fe0; --c7: #8a5a44 }
@media screen and (prefers-color-scheme: dark) { :root {
  --paper: #12171b; --card: #1b2228; --ink: #e6e9ea; --soft: #9ba6ad; --rule: #2a333a; --grey: #76828b;
  --good: #62c996; --bad: #f58a7e; --warn: #e5b455;
  --c0: #55bfdc; --c1: #f5a054; --c2: #b79bf0; --c3: #7cc576; --c4: #f084b5; --c5: #dcc252; --c6: #86a6ff; --c7: #c9a08a } }
.grey { --c: var(--grey) }
${Array.from({ length: COLOURS }, (_, colour) => `.c${colour} { --c: var(--c${colour}) }`).join(' ')}
.good { color: var(--good) } .bad { color: var(--bad) }`;

const TEXT = `
* { box-sizing: border-box; margin: 0 }
body { max-width: 66rem; margin: auto; padding: clamp(1.25rem, 4vw, 3rem) clamp(1rem, 4vw, 2.5rem);
  background: var(--paper); color: var(--ink); overflow-wrap: anywhere; -webkit-text-size-adjust: 100%;
  font: 1rem/1.55 Inter, system-ui, -apple-system, 'Segoe UI', sans-serif }
code, pre { font: 0.8125rem/1.5 ui-monospace, 'SF Mono', Menlo, Consolas, 'DejaVu Sans Mono', monospace }
pre, .verbatim { white-space: pre-wrap; tab-size: 4 }
ul, ol { padding: 0; list-style: none }
h1 { font-size: clamp(1.6rem, 5vw, 2.1rem); font-weight: 650; line-height: 1.15; letter-spacing: -0.02em }
h2 { font-size: 1.3rem; font-weight: 620; letter-spacing: -0.012em }
h3 { font-size: 0.95rem; font-weight: 600 }
small { display: block; color: var(--soft); font-size: 0.75rem; font-weight: 400 }
:focus-visible { outline: 2px solid var(--c0); outline-offset: 2px }
.eyebrow { margin-bottom: 0.6rem; color: var(--soft); font-size: 0.75rem; letter-spacing: 0.1em; text-transform: uppercase }
.eyebrow b { margin-right: 0.3em; color: var(--c0) }
.title { display: flex; flex-wrap: wrap; align-items: center; gap: 0.4rem 0.9rem }
.status, .notice { --c: var(--warn) } .completed { --c: var(--good) } .failed { --c: var(--bad) } .running { --c: var(--c0) }
.status { padding: 0.05rem 0.65rem; border: 1px solid; border-radius: 1rem; color: var(--c); font-size: 0.78rem }
.facts { margin-top: 0.5rem; color: var(--soft); font-size: 0.9rem }
.facts li { display: inline-block } .facts li:not(:last-child)::after { content: '·'; margin: 0 0.5em }
section { margin-top: 3.25rem; scroll-margin-top: 1rem } section > * + * { margin-top: 1.1rem }
.headline { margin-top: 1.75rem }
.verdict { text-wrap: pretty; font-size: clamp(1.1rem, 3vw, 1.3rem); line-height: 1.4; letter-spacing: -0.008em }
.note, figcaption, footer { max-width: 46rem; color: var(--soft); font-size: 0.875rem }
.verdict + .verdict { margin-top: 0.7rem } .note + .note, h2 + .note { margin-top: 0.35rem }
.notice { padding: 0.7rem 1rem; border-left: 3px solid var(--c); background: var(--card); font-size: 0.9rem }
nav { display: flex; flex-wrap: wrap; gap: 0.2rem 1.4rem; margin-top: 1.75rem; padding: 0.6rem 0;
  border-block: 1px solid var(--rule); font-size: 0.85rem }
nav a { padding: 0.15rem 0; color: var(--soft); text-decoration: none } nav a:hover { color: var(--c0) }
nav + section { margin-top: 2rem }
footer { margin-top: 4rem; font-size: 0.8rem }
details + details { margin-top: 0.4rem }
summary { color: var(--c0); font-size: 0.85rem; cursor: pointer } details[open] > summary { margin-bottom: 0.6rem }`;

const FIGURES = `
.tiles { display: flex; flex-wrap: wrap; gap: 0.75rem }
.tiles > div { flex: 1 1 9rem; min-width: min-content; padding: 0.9rem 1.1rem; border-radius: 0.6rem; background: var(--card) }
.tiles dt, .tiles dd { color: var(--soft); font-size: 0.8rem }
.tiles .value { color: var(--ink); font-size: 1.5rem; font-weight: 600; letter-spacing: -0.02em; line-height: 1.5;
  overflow-wrap: normal }
.headline .tiles:not(.tiles + *) > :first-child .value { color: var(--c0) }
.tiles .value > span { display: inline-block; white-space: pre }
.before { color: var(--soft); font-weight: 400 }
.scroll { overflow: auto hidden; background: linear-gradient(90deg, transparent, var(--paper) 50%) right / 2.5rem 100% no-repeat local,
  linear-gradient(90deg, transparent, var(--rule)) right / 1rem 100% no-repeat }
table { width: 100%; border-collapse: collapse; font-size: 0.875rem; font-variant-numeric: tabular-nums }
th, td { padding: 0.5rem 0.7rem; border-bottom: 1px solid var(--rule); font-weight: 400; text-align: right;
  vertical-align: baseline; white-space: nowrap }
tr > :first-child { padding-left: 0 } tr > :last-child { padding-right: 0 }
thead th { min-width: 3.5rem; border-color: var(--grey); color: var(--soft); font-size: 0.78rem; font-weight: 500; vertical-align: bottom;
  white-space: normal; overflow-wrap: normal }
thead b, thead small { display: block; min-width: 6rem; overflow-wrap: anywhere }
.text { text-align: left } tbody .text { white-space: normal; min-width: 6rem }
@media (min-width: 40.01rem) { thead:has(b) + tbody th { min-width: 13rem } }
td:has(> .scroll) { width: 100%; max-width: 0; min-width: 15rem }
@media (max-width: 40rem) {
  .wide, .wide > *, .wide thead :is(tr, th:has(small)) { display: block; text-align: left }
  .wide thead th { display: none; padding: 0 0 0.4rem; border: 0 }
  .wide tbody tr { display: flex; flex-wrap: wrap; gap: 0.3rem 1rem; padding: 0.6rem 0; border-top: 1px solid var(--rule) }
  .wide tbody tr > :is(th, td) { min-width: 4rem; max-width: 100%; padding: 0; border: 0; text-align: left; white-space: normal }
  .wide tbody th, .wide td:has(> .scroll) { flex: 100% } .wide tbody th { font-weight: 620 } .wide .minor th { font-weight: 400 }
  .wide td:is(:empty, .missing), .wide .minor td:nth-child(2):has(+ :empty)::before { display: none }
  thead b, thead small, tbody .text { min-width: 3.5rem } th, td { padding-inline: 0.45rem }
  .wide td:not(:has(> .scroll))::before { content: attr(data-title); display: block; color: var(--soft); font-size: 0.72rem; font-weight: 400 }
  .headline .tiles:not(.tiles + *) > :first-child { flex-basis: 100% }
  .tiles > div { padding: 0.75rem 0.85rem } .tiles .value { font-size: 1.3rem } }
.strong > *, b { font-weight: 620 } .minor > * { color: var(--soft) } .minor > :first-child { padding-left: 1rem }
.total > * { border-top: 1px solid var(--grey); border-bottom: 0; font-weight: 500 } .best { color: var(--c0) } thead b { color: var(--ink) }
.tag { margin-left: 0.5em; padding: 0.05rem 0.5rem; border-radius: 1rem; background: var(--c0); color: var(--paper); font-size: 0.72rem }
.settings { columns: 17rem; column-gap: 2.5rem; font-size: 0.82rem }
.settings div { display: flex; justify-content: space-between; gap: 1rem; padding: 0.25rem 0;
  border-bottom: 1px solid var(--rule); break-inside: avoid }
.settings dt { color: var(--soft); white-space: nowrap } .settings dd { text-align: right }
math { display: inline-flex; max-width: 100%; flex-wrap: wrap; align-items: baseline; row-gap: 0.3em; padding: 0.2em 0; font-size: 1.15em; font-weight: 400;
  font-family: 'Latin Modern Math', 'STIX Two Math', 'Cambria Math', 'Noto Sans Math', math }
math > mrow { padding: 0.1em 0 } mtd { padding: 0.1em 0.4em; text-align: left }
.equation { padding: 1.1rem; border: 1px solid var(--rule); border-radius: 0.6rem; font-size: clamp(1rem, 3vw, 1.4rem); text-align: center }
.equation math { justify-content: safe center }`;

const CHARTS = `
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 22rem), 1fr)); gap: 2rem 2.75rem }
.chart { min-width: 0; break-inside: avoid }
.axis { color: var(--soft); font-size: 0.75rem } .across { margin-top: 1.6rem; text-align: right }
.plot { display: grid; grid-template-columns: auto minmax(0, 1fr) auto; margin-top: 0.9rem; font-size: 0.72rem;
  font-variant-numeric: tabular-nums }
.plot > span { padding-right: 4px; visibility: hidden; white-space: nowrap } .plot > :first-child { padding-right: 10px }
.plot svg { overflow: visible } .plot > svg { width: 100%; height: 14rem }
.plot text { fill: var(--soft) } .y { text-anchor: end } .x { text-anchor: middle } .grid { stroke: var(--rule) }
.plot path { fill: none; stroke: var(--c); stroke-width: 2; stroke-linecap: round; stroke-linejoin: round; vector-effect: non-scaling-stroke }
.plot .rule, .plot .dashes { stroke-width: 1.4; stroke-dasharray: 5 5 }
.plot .dots { stroke-width: 5; opacity: 0.7 } .plot .dots.crowded { stroke-width: 3 } .plot .discs { stroke-width: 9 }
.plot .band { fill: var(--c); stroke: none; opacity: 0.17 }
.plot .layer { fill: var(--c); fill-opacity: 0.7; stroke: var(--paper); stroke-width: 0.75 }
.legend { display: flex; flex-wrap: wrap; gap: 0.15rem 1.1rem; margin-top: 0.4rem; font-size: 0.78rem }
.legend li { padding-left: 1.4rem; position: relative }
.key { position: absolute; left: 0.5rem; top: 0.78em; translate: -50% -50%; width: 1rem; height: 2px; background: var(--c); print-color-adjust: exact }
.key.rule, .key.dashes { height: 0; border-top: 2px dashed var(--c); background: none }
.key.dots { width: 6px; height: 6px; border-radius: 50% } .key.discs { width: 9px; height: 9px; border-radius: 50% }
.key.band { height: 0.65rem; opacity: 0.25 } .key.layer { width: 0.65rem; height: 0.65rem; opacity: 0.7 }
figcaption { margin-top: 0.5rem; font-size: 0.8rem }`;

const EXAMPLES = `
.example { padding: 1rem 0; border-top: 1px solid var(--rule); font-size: 0.9rem; break-inside: avoid }
.example h3 { color: var(--soft); font-size: 0.78rem; font-weight: 400 }
.sides { display: grid; grid-template-columns: repeat(auto-fit, minmax(8.5rem, 1fr)); gap: 0.6rem; margin-top: 0.6rem }
.sides > div { padding: 0.55rem 0.75rem; border-radius: 0.5rem; background: var(--card) }
.sides dt { display: flex; justify-content: space-between; gap: 0.5rem; margin-bottom: 0.2rem; color: var(--soft); font-size: 0.75rem }
.sides summary { margin-top: 0.3rem; font-size: 0.75rem }
.arc { display: block; max-width: 100%; height: auto; margin: 0.35rem 0 }
.arc .wrong { stroke: #fff; stroke-width: 0.3; stroke-linecap: round }
.arc .halo { stroke: #000; stroke-width: 0.48; stroke-linecap: round }
.lineage > li { position: relative; margin-left: 0.35rem; padding: 0 0 1.3rem 1.4rem; border-left: 1px solid var(--grey); font-size: 0.9rem }
.lineage > li:last-child { padding-bottom: 0; border-color: transparent }
.lineage > li::before { content: ''; position: absolute; top: 0; left: -6px; width: 11px; height: 11px; border-radius: 50%; background: var(--c) }
.lineage > li > * + * { margin-top: 0.3rem } .lineage h3 { position: relative; top: -0.3rem; margin-bottom: -0.3rem; font-size: 0.875rem }
.lineage h3 span { color: var(--soft); font-weight: 400 }
.lineage .note { font-size: 0.82rem } .thoughts { padding-left: 1.1rem; list-style: disc }
.ideas { columns: 19rem; column-gap: 1rem }
.ideas > li { margin-bottom: 1rem; padding: 0.1rem 0 0.1rem 0.9rem; border-left: 3px solid var(--c); font-size: 0.85rem; break-inside: avoid }
.ideas p + p { margin-top: 0.6rem }
.file { margin: 0.5rem 0; border-radius: 0.5rem; background: var(--card) } .file .diff { margin: 0 }
.file > p { margin: 0; padding: 0.4rem 0.9rem; border-bottom: 1px solid var(--rule); color: var(--soft); font-size: 0.8rem; overflow-wrap: anywhere }
.file > details { margin: 0 } .file summary { padding: 0 0.9rem 0.5rem; font-size: 0.8rem }
.lineage .gain { color: var(--good) } .lineage .loss { color: var(--bad) } .scroll + .lineage, .lineage .lineage { margin-top: 1.4rem }
.diff { padding: 0.6rem 0; border-radius: 0.5rem; background: var(--card) }
.diff > * { display: block; padding: 0 0.9rem 0 1.9rem; text-indent: -1rem; text-decoration: none }
.diff ins { background: color-mix(in srgb, var(--good) 16%, transparent) }
.diff del { background: color-mix(in srgb, var(--bad) 14%, transparent) } .diff .gap { color: var(--soft) }
@media print { nav { display: none } body { background: none } }`;

export const STYLE = [PALETTE, TEXT, FIGURES, CHARTS, EXAMPLES].join('');

// ARC grids, in the benchmark's own colours.
import { el, type Content } from '../../../report/parts/markup.js';
import { note } from '../../../report/parts/page.js';

export type Grid = number[][];

const PALETTE = [
  '#000',
  '#0074d9',
  '#ff4136',
  '#2ecc40',
  '#ffdc00',
  '#aaa',
  '#f012be',
  '#ff851b',
  '#7fdbff',
  '#870c25',
];
/** No ARC grid is over 30 cells a side, but a reply can run on. */
const MOST_CELLS = 40;
const CELL_PIXELS = 20;
const MOST_PIXELS = 220;

/** Rows may differ in length. A dot marks each cell that is not as in `answer`. */
export function gridPicture(whole: Grid, answer: Grid = whole): Content {
  const rows = whole.slice(0, MOST_CELLS).map((row) => row.slice(0, MOST_CELLS));
  const cells = rows.flatMap((row, y) => row.map((colour, x) => ({ x, y, colour })));
  const [width, height] = [Math.max(...rows.map((row) => row.length)), rows.length];
  const pixels = Math.min(CELL_PIXELS, MOST_PIXELS / Math.max(width, height));
  const wrong = cells.filter(({ x, y, colour }) => answer[y]?.[x] !== colour);
  const dots = wrong.map(({ x, y }) => `M${x + 0.5} ${y + 0.5}h.01`).join('');
  const fills = PALETTE.map((fill, colour) => {
    const squares = cells.filter((cell) => cell.colour === colour).map(({ x, y }) => `M${x} ${y}h1v1h-1z`);
    return squares.length > 0 && el('path', { fill, stroke: '#555', 'stroke-width': 0.06, d: squares.join('') });
  });
  return [
    el(
      'svg.arc',
      {
        viewBox: `0 0 ${width} ${height}`,
        width: Math.round(width * pixels),
        height: Math.round(height * pixels),
        role: 'img',
        'aria-label': `Grid with the rows ${rows.map((row) => row.join('')).join(', ')}`,
      },
      fills,
      dots && [el('path.halo', { d: dots }), el('path.wrong', { d: dots })],
    ),
    cells.length < whole.flat().length && note(`Cut to ${MOST_CELLS} cells a side.`),
  ];
}

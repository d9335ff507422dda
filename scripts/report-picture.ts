// Remakes docs/report.png: node dist/scripts/report-picture.js [RUN], with Chromium on PATH or in CHROMIUM.
import { pathToFileURL } from 'node:url';
import { report } from '../api/report.js';
import { runProgram } from '../lib/process/child.js';
import { shippedFile } from '../lib/process/compiled.js';

const { path } = await report(process.argv[2] ?? 'sightings-1');
const picture = shippedFile('docs/report.png');
await runProgram(process.env.CHROMIUM || 'chromium', [
  ...['--headless', '--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'],
  // Chromium will not start as root with its sandbox.
  ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
  ...['--hide-scrollbars', '--window-size=1060,905', '--force-device-scale-factor=1.5', `--screenshot=${picture}`],
  pathToFileURL(path).href,
]);
console.log(picture);

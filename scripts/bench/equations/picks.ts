// Whether the pick is the law whenever the law is on the front, on tables with realistic faults.
import { join } from 'node:path';
import { isWanted, type Benchmark } from '../benchmark.js';
import { inFreshHome, trial, writeTable } from '../searches.js';
import { isLaw, measuredRows, type FaultyTable } from './faults.js';

// prettier-ignore
export const TABLES: Record<string, FaultyTable> = {
  charging: { fault: 'smooth', law: '4.8*(1 - exp(-0.9*t))', ranges: { t: [0, 5] }, rows: 250, noise: 0.01 },
  fall: { fault: 'smooth', law: '4.9*t^2 + 2.7*t', ranges: { t: [0, 3] }, rows: 120, noise: 0.004 },
  swing: { fault: 'smooth', law: '0.35*cos(3.1*t)', ranges: { t: [0, 8] }, rows: 400, noise: 0.03 },
  boyle: { fault: 'smooth', law: '8.3*T/V', ranges: { V: [1, 6], T: [250, 400] }, rows: 180, noise: 0.01 },
  harvest: { fault: 'smooth', law: '0.7*N - 0.013*N^2', ranges: { N: [1, 60] }, rows: 100, noise: 0.02 },
  allometry: { fault: 'relative', law: '0.06*m^0.68', ranges: { m: [2, 300] }, rows: 90, noise: 0.06 },
  absorption: { fault: 'relative', law: '940.1*exp(-0.45*d)', ranges: { d: [0, 9] }, rows: 70, noise: 0.05 },
  drag: { fault: 'relative', law: '0.61*A*v^2', ranges: { v: [3, 30], A: [0.5, 2] }, rows: 150, noise: 0.1 },
  maxwell: { fault: 'relative', law: '3.7*v^2*exp(-0.8*v^2)', ranges: { v: [0.2, 2.6] }, rows: 110, noise: 0.03 },
  vapour: { fault: 'relative', law: '5300.1*exp(-1700.1/T)', ranges: { T: [250, 700] }, rows: 60, noise: 0.02 },
  trend: { fault: 'correlated', law: '0.018*t + 13.9', ranges: { t: [0, 140] }, rows: 140, noise: 0.15 },
  season: { fault: 'correlated', law: '6.2*sin(0.52*t) + 11.3', ranges: { t: [0, 60] }, rows: 240, noise: 0.2 },
  diffusion: { fault: 'correlated', law: '1.9*sqrt(t)', ranges: { t: [0.5, 50] }, rows: 160, noise: 0.05 },
  warming: { fault: 'correlated', law: '22.4 - 17.1*exp(-0.12*t)', ranges: { t: [0, 35] }, rows: 300, noise: 0.04 },
  ohm: { fault: 'correlated', law: '0.93*R*I^2', ranges: { I: [0.2, 3], R: [5, 20] }, rows: 120, noise: 0.05 },
  spring: { fault: 'strays', law: '24.6*x', ranges: { x: [0.1, 2] }, rows: 20, noise: 0.02 },
  pendulum: { fault: 'strays', law: '2.006*sqrt(L)', ranges: { L: [0.1, 2] }, rows: 45, noise: 0.02 },
  langmuir: { fault: 'strays', law: '6.4*p/(p + 0.8)', ranges: { p: [0.05, 6] }, rows: 90, noise: 0.03 },
  coulomb: { fault: 'strays', law: '8.99*q/r^2', ranges: { r: [1, 3], q: [1, 5] }, rows: 250, noise: 0.01 },
  beam: { fault: 'strays', law: '5.6*exp(-0.7*(x - 4.2)^2)', ranges: { x: [0, 8] }, rows: 160, noise: 0.03 },
  calibration: { fault: 'levels', law: '0.21*c + 0.34', ranges: { c: [0, 10] }, rows: 30, noise: 0.03 },
  braking: { fault: 'levels', law: '0.07*v^2', ranges: { v: [5, 30] }, rows: 90, noise: 0.05 },
  clearance: { fault: 'levels', law: '41.3*exp(-0.23*t)', ranges: { t: [0, 10] }, rows: 48, noise: 0.02 },
  lamp: { fault: 'levels', law: '130.2/d^2', ranges: { d: [1, 3.5] }, rows: 60, noise: 0.02 },
  flow: { fault: 'levels', law: '0.39*p*r^4', ranges: { r: [1, 2], p: [1, 8] }, rows: 150, noise: 0.03 },
  emission: { fault: 'narrow', law: '1.2 + 7.3*exp(-22.2*(w - 31.4)^2)', ranges: { w: [10, 50] }, rows: 400, noise: 0.04 },
  transit: { fault: 'narrow', law: '9.8 - 0.6*exp(-150.1*(t - 2.3)^2)', ranges: { t: [0, 6] }, rows: 240, noise: 0.1 },
  resonance: { fault: 'narrow', law: '0.03/((f - 7.7)^2 + 0.006)', ranges: { f: [2, 12] }, rows: 200, noise: 0.03 },
  elution: { fault: 'narrow', law: '0.11*t + 3.9*exp(-40.3*(t - 8.6)^2)', ranges: { t: [0, 15] }, rows: 300, noise: 0.04 },
  edge: { fault: 'narrow', law: '2.4*tanh(12.3*(x - 5.7))', ranges: { x: [0, 10] }, rows: 200, noise: 0.03 },
};

export const picks: Benchmark = {
  about: 'whether the pick is the law, on 30 generated tables with realistic faults',
  isLong: true,
  run: (options) =>
    inFreshHome(async function* (home) {
      const file = join(home, 'rows.csv');
      let [onFront, picked] = [0, 0];
      for (const [name, table] of Object.entries(TABLES).filter(([one]) => isWanted(options, one))) {
        await writeTable(file, measuredRows(table));
        const { front, best } = await trial(name, file, { home, target: 'y', seed: 0, generations: 2 });
        const [isOnFront, isPicked] = [front.some((entry) => isLaw(table, entry)), isLaw(table, best)];
        onFront += Number(isOnFront);
        picked += Number(isPicked);
        yield {
          Table: name,
          Fault: table.fault,
          'The law is': isPicked ? 'the pick' : isOnFront ? 'on the front' : 'not found',
          'Picked, of those on the front so far': `${picked} of ${onFront}`,
          Pick: `\`${best.expression}\``,
        };
      }
    }),
};

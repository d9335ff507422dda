import { expect, test } from 'vitest';
import { notesOf, plain, read } from './files.js';

const withLast = (name) => `x,y,${name}\n1,30,0.4\n2,52,0.7\n4,61,0.5\n7,95,0.6`;

test.each(
  'yerr|y_err|errY|Y error|y (error)|err|SD|Std. Dev.|s.e.m.|standard error|sigma|sigma_y|σy|dy|Δy|u(y)|e_y|±|unc (mm)|yerr_lo'.split(
    '|',
  ),
)('a column named %s is neither the target nor an input by default', async (name) => {
  for (const settings of [{}, { target: 'y' }]) {
    const table = await read(withLast(name), settings);
    expect(Object.keys(plain(table))).toEqual(['x', 'y']);
    expect(notesOf(table)).toContain(`Left out as uncertainties: ${name}.`);
  }
  expect((await read(withLast(name), { target: name })).target.name).toBe(name);
});

test.each([
  ['a rate of either sign', 'x,v,dv\n1,30,0.4\n2,52,-0.7\n4,61,0.5', 'dv'],
  ['a rate of growth', 't,N,dN\n0,100,10\n1,110,11\n2,121,12\n3,133,13', 'dN'],
  ['a stress', 'rate,strain,sigma\n5,0.01,200\n3,0.02,390\n4,0.04,700', 'sigma'],
  ['the error of a method', 'step,error\n1,0.1\n0.5,0.025\n0.25,0.006', 'error'],
  ['a word that only ends so', withLast('dose'), 'dose'],
  ['a header that states its tolerance', withLast('length ±0.5'), 'length ±0.5'],
])('%s is no uncertainty', async (_, content, name) => {
  expect((await read(content)).target.name).toBe(name);
});

test.each([
  ['x,y\n1,2.5 ± 0.25\n2,8 +/- 0.5', [0.25, 0.5]],
  ['x;y\n1;2,5±0,25\n2;8,0+-0,5', [0.25, 0.5]],
  ['x y\n1 2.5 ± 0.25\n2 8 ± 0.5', [0.25, 0.5]],
  ['x,y\n1,2.5 ± 0.25 mm\n2,(8 ± 0.5) mm', [0.25, 0.5]],
  ['x,y\n1,(25 ± 2.5)e-1\n2,8.0(5)', [0.25, 0.5]],
  ['x,y\n1,2.5 ± 10%\n2,8 ± 50%', [0.25, 4]],
  ['x,y\n1,250 ± 25%\n2,800 ± 50%'.replaceAll('0 ±', '0% ±'), [0.25, 0.5]],
])('uncertainties typed beside the target weigh its rows: %j', async (content, errors) => {
  const table = await read(content);
  expect([plain(table), [...table.uncertainty.values]]).toEqual([{ x: [1, 2], y: [2.5, 8] }, errors]);
});

test.each([
  ['x,y\n1,2 ± 0.1\n2,5\n3,7 ± 0.2', {}, /"y" are not used, since line 3/],
  ['x,y\n1,2 ± 0.1\n2,5 ± 1\n3,7 ± 0.2', { error: 'relative' }, /"y" are not used/],
  ['x,y\n1 ± 0.1,2\n2 ± 0.1,5\n3 ± 0.1,7', {}, /"x" are not used/],
])('typed uncertainties that cannot weigh cost no row, and are named: %j', async (content, settings, note) => {
  const table = await read(content, settings);
  expect([table.uncertainty, table.dropped]).toEqual([undefined, 0]);
  expect(notesOf(table)).toMatch(note);
});

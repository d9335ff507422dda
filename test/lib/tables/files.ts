import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { strToU8, zipSync } from 'fflate';
import { readData } from '../../../lib/tables/table.js';
import { scratchFolder } from '../mock-hub.js';

export async function saved(content) {
  const path = join(await scratchFolder(), 'table');
  await writeFile(path, content);
  return path;
}

export const read = async (content, settings = {}) => readData(await saved(content), settings);
export const plain = ({ inputs, target }) =>
  Object.fromEntries([...inputs, target].map(({ name, values }) => [name, [...values]]));
export const notesOf = ({ notes }) => notes.join('\n');

export const formatted = (value, format) => ({ value, format });
export const formula = (value = '') => ({ formula: 'A1', value });

/**
 * The least that makes an xlsx file, from { sheet name: rows }. A cell's `at` is its address, and its format is a code
 * or the number of a built-in one. `settings` is XML for the workbook's own part.
 */
export function workbook(sheets, settings = '') {
  const formats = [0];
  const special = ({ value, format, formula, at }, place) =>
    `<c r="${at ?? place}" s="${format ? formats.push(format) - 1 : 0}">${formula ? `<f>${formula}</f>` : ''}<v>${value}</v></c>`;
  const office = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
  const cell = (value, place) =>
    typeof value === 'object'
      ? special(value, place)
      : typeof value === 'number'
        ? `<c r="${place}"><v>${value}</v></c>`
        : `<c r="${place}" t="inlineStr"><is><t xml:space="preserve">${value}</t></is></c>`;
  const row = (cells, index) =>
    cells.length === 0
      ? ''
      : `<row r="${index + 1}">${cells.map((value, at) => (value === null ? '' : cell(value, 'ABCDEFGH'[at] + (index + 1)))).join('')}</row>`;
  const each = (part) => Object.keys(sheets).map(part).join('');
  const files = {
    'xl/workbook.xml': `<workbook xmlns:r="${office}"><sheets>${each((name, at) => `<sheet name="${name}" sheetId="${at + 1}" r:id="r${at}"/>`)}</sheets>${settings}</workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships>${each((_, at) => `<Relationship Id="r${at}" Type="${office}/worksheet" Target="worksheets/sheet${at + 1}.xml"/>`)}</Relationships>`,
  };
  Object.values(sheets).forEach((rows, at) => {
    files[`xl/worksheets/sheet${at + 1}.xml`] =
      `<worksheet><sheetData>${rows.map(row).join('')}</sheetData></worksheet>`;
  });
  const codes = formats.map((code, at) =>
    typeof code === 'string' ? `<numFmt numFmtId="${164 + at}" formatCode="${code}"/>` : '',
  );
  const styles = formats.map((code, at) => `<xf numFmtId="${typeof code === 'string' ? 164 + at : code}"/>`);
  files['xl/styles.xml'] =
    `<styleSheet><numFmts>${codes.join('')}</numFmts><cellXfs>${styles.join('')}</cellXfs></styleSheet>`;
  return zipSync(Object.fromEntries(Object.entries(files).map(([name, xml]) => [name, strToU8(xml)])));
}

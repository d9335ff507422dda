import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { strToU8, zipSync } from 'fflate';
import { scratchFolder } from '../mock-hub.js';

export async function saved(content) {
  const path = join(await scratchFolder(), 'table');
  await writeFile(path, content);
  return path;
}

/** The least that makes an xlsx file, from { sheet name: rows }. */
export function workbook(sheets) {
  const office = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
  const cell = (value, place) =>
    typeof value === 'number'
      ? `<c r="${place}"><v>${value}</v></c>`
      : `<c r="${place}" t="inlineStr"><is><t xml:space="preserve">${value}</t></is></c>`;
  const row = (cells, index) =>
    cells.length === 0
      ? ''
      : `<row r="${index + 1}">${cells.map((value, at) => (value === null ? '' : cell(value, 'ABCDEFGH'[at] + (index + 1)))).join('')}</row>`;
  const each = (part) => Object.keys(sheets).map(part).join('');
  const files = {
    'xl/workbook.xml': `<workbook xmlns:r="${office}"><sheets>${each((name, at) => `<sheet name="${name}" sheetId="${at + 1}" r:id="r${at}"/>`)}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships>${each((_, at) => `<Relationship Id="r${at}" Type="${office}/worksheet" Target="worksheets/sheet${at + 1}.xml"/>`)}</Relationships>`,
  };
  Object.values(sheets).forEach((rows, at) => {
    files[`xl/worksheets/sheet${at + 1}.xml`] =
      `<worksheet><sheetData>${rows.map(row).join('')}</sheetData></worksheet>`;
  });
  return zipSync(Object.fromEntries(Object.entries(files).map(([name, xml]) => [name, strToU8(xml)])));
}

// Rows as text cells, so that engines with different types and spellings can be held to the fold.
import { elementsOf, objectOf } from '../../shared/json/object.ts';
import { scan } from '../../shared/json/scan.ts';
import { textOf } from '../../shared/json/text.ts';
import { isMetadataColumn } from '../../shared/model/columns.ts';
import { DIALECTS } from '../../shared/sql/dialects.ts';

export const userColumns = ({ schema }) =>
  schema.columns.map(({ name }) => name).filter((name) => !isMetadataColumn(name));

/** A query with one column: each row's cells as a JSON array of text. */
export function selectCells(engine, view, columns) {
  const { identifier, text } = DIALECTS[engine];
  const cells = columns.map((name) => `CAST(${identifier(name)} AS ${text})`).join(', ');
  const array = {
    duckdb: `to_json([${cells}])`,
    spark: `to_json(array(${cells}))`,
    athena: `json_format(CAST(ARRAY[${cells}] AS json))`,
  };
  return `SELECT ${array[engine]} AS cells FROM ${view}`;
}

/** The same from JSON lines. */
export function cellsOfLines(lines, columns) {
  const cell = (value = 'null') => (value === 'null' ? null : textOf(value));
  return lines.map(objectOf).map((row) => JSON.stringify(columns.map((name) => cell(row.get(name)))));
}

/** In order, and without what does not matter: the order of keys, trailing zeros, and how an exponent is written. */
export function canonical(rows) {
  const cell = (text) => (text !== null && /^[-\d[{]/.test(text) && scan(text).ok ? value(scan(text).text) : text);
  return rows.map((row) => JSON.stringify(JSON.parse(row).map(cell))).sort();
}

function value(json) {
  const members = objectOf(json)
    ?.members()
    .map(([name, each]) => `${name}:${value(each)}`);
  if (members) return `{${members.sort()}}`;
  if (json[0] === '[') return `[${elementsOf(json).map(value)}]`;
  const [, sign, whole, fraction = '', exponent = 0] = /^(-?)(\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(json) ?? [];
  if (!whole) return textOf(json);
  const digits = (whole + fraction).replace(/^0+/, '');
  return digits ? `${sign}0.${digits.replace(/0+$/, '')}e${Number(exponent) + digits.length - fraction.length}` : '0';
}

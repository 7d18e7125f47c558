// Compares rows cell by cell. It uses none of the product's JSON code, which is among the things on trial.
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';

const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|(-?)(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d+))?/g;

/** As JSON.parse, but a number becomes `{ $number: '15e-1' }`, which has every digit and one spelling for one value. */
export function parseExactly(text) {
  const exact = (token, sign, whole, fraction = '', exponent = '0') => {
    if (whole === undefined) return token;
    const digits = (whole + fraction).replace(/^0+/, '');
    const significant = digits.replace(/0+$/, '');
    const power = Number(exponent) - fraction.length + digits.length - significant.length;
    return JSON.stringify({ $number: significant ? `${sign}${significant}e${power}` : '0' });
  };
  return JSON.parse(text.replace(STRING_OR_NUMBER, exact));
}

/** For a column of doubles, where two programs may print one value with different last digits. */
export const asDouble = (cell) => (cell?.$number ? Number(cell.$number) : cell);

/**
 * The cells in which two sets of JSON lines differ. A row that one side lacks, or has twice, is one difference.
 * `forms` has a function for each column whose values may be spelled in several ways, or `*` for the rest. It is applied to both sides.
 */
export function differences(storedLines, claimedLines, { key, forms = {}, nullIsAbsent = false }) {
  const byKey = (lines) => {
    const rows = new Map();
    for (const line of lines) {
      const cells = Object.entries(parseExactly(line)).filter(([, cell]) => !(nullIsAbsent && cell === null));
      const row = Object.fromEntries(
        cells.map(([name, cell]) => [name, (forms[name] ?? forms['*'] ?? ((same) => same))(cell)]),
      );
      const id = JSON.stringify(key.map((name) => row[name]));
      rows.set(id, [...(rows.get(id) ?? []), row]);
    }
    return rows;
  };
  const [stored, claimed] = [byKey(storedLines), byKey(claimedLines)];
  return [...new Set([...stored.keys(), ...claimed.keys()])].flatMap((id) => {
    const [left, right] = [stored.get(id) ?? [], claimed.get(id) ?? []];
    if (left.length !== 1 || right.length !== 1) return [{ id, storedRows: left.length, claimedRows: right.length }];
    return Object.keys({ ...left[0], ...right[0] })
      .map((column) => ({ id, column, stored: left[0][column], claimed: right[0][column] }))
      .filter((cell) => !isDeepStrictEqual(cell.stored, cell.claimed));
  });
}

export function expectSameCells(storedLines, claimedLines, table) {
  expect(storedLines.length).toBeGreaterThan(0);
  const found = differences(storedLines, claimedLines, table);
  expect(found.slice(0, 3), `${found.length} differences in ${storedLines.length} rows`).toEqual([]);
}

// Where no change links two rows under one key, only their values tell whether they are the same person's.
import { crc32 } from 'node:zlib';
import type { JsonObject } from '../../json/object.ts';
import { textOf } from '../../json/text.ts';
import { metaOf } from '../../state/keys.ts';
import { userColumnsOf } from '../../state/steps.ts';

/** A checksum for each value beside the key, as text, since CSV has no other. */
export type Cells = readonly number[];

export function cellsOf(row: JsonObject): Cells {
  const key = metaOf(row).object('key');
  return userColumnsOf(row)
    .members()
    .flatMap(([name, value]) => (value === 'null' || key?.has(name) ? [] : crc32(`${name}=${textOf(value)}`)));
}

/** The share of its values that a row has in common with the most alike of some others. */
export function likeness(cells: Cells, others: readonly { readonly cells: Cells }[]): number {
  const own = new Set(cells);
  const shared = others.reduce((most, other) => Math.max(most, other.cells.filter((cell) => own.has(cell)).length), 0);
  return shared / (cells.length || 1);
}

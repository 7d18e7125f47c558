// Where no change links two rows under one key, only their values tell whether they are the same person's.
import { crc32 } from 'node:zlib';
import type { JsonObject } from '../../json/object.ts';
import { type Json, kindOf, textOf } from '../../json/text.ts';
import { HASH } from '../../model/hash.ts';
import { metaOf } from '../../state/keys.ts';
import { userColumnsOf } from '../../state/steps.ts';

/** Checksums for each value beside the key: of its column and form, and of its column and text, since CSV has no other. */
export type Cells = readonly (readonly [form: number, text: number])[];

const NUMBER = /^"?-?\d+(?:\.\d+)?"?$/;

export function cellsOf(row: JsonObject): Cells {
  const key = metaOf(row).object('key');
  return userColumnsOf(row)
    .members()
    .filter(([name, value]) => value !== 'null' && !key?.has(name))
    .map(([name, value]) => [crc32(`${name}=${formOf(value)}`), crc32(`${name}=${textOf(value)}`)]);
}

/** Values of two forms may well be one: an export writes out the date that Debezium sends as a number of days. */
function formOf(value: Json): string {
  if (HASH.test(value)) return 'hash';
  return NUMBER.test(value) ? 'number' : kindOf(value);
}

/** The share of its comparable values that a row has in common with the most alike of some others. 0 if it has none. */
export function likeness(cells: Cells, others: readonly { readonly cells: Cells }[]): number {
  const [forms, texts] = [new Set(cells.map(([form]) => form)), new Set(cells.map(([, text]) => text))];
  return others.reduce((most, other) => {
    const comparable = other.cells.filter(([form, text]) => forms.has(form) || texts.has(text));
    return Math.max(most, comparable.filter(([, text]) => texts.has(text)).length / (comparable.length || 1));
  }, 0);
}

export function isLike(cells: Cells, others: readonly { readonly cells: Cells }[]): boolean {
  return likeness(cells, others) >= 1 / 2;
}

// Where no change links two rows under one key, only their values tell whether they are the same person's.
import { crc32 } from 'node:zlib';
import type { JsonObject } from '../../json/object.ts';
import { type Json, kindOf, textOf } from '../../json/text.ts';
import { metaOf } from '../../state/keys.ts';
import { userColumnsOf } from '../../state/steps.ts';

/** Checksums for each value beside the key: of its column and form, and of its column and text, since CSV has no other. */
export type Cells = readonly (readonly [form: number, text: number])[];

interface Other {
  readonly cells: Cells;
}

const NUMBER = /^-?\d+(?:\.\d+)?$/;

const TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d).*/;

export function cellsOf(row: JsonObject): Cells {
  const key = metaOf(row).object('key');
  return userColumnsOf(row)
    .members()
    .filter(([name, value]) => value !== 'null' && !key?.has(name))
    .map(([name, value]) => cellOf(name, value));
}

/** Values of two forms may well be one: an export writes out the date that Debezium sends as a number of days. */
function cellOf(name: string, value: Json): Cells[number] {
  const text = textOf(value);
  const [form, plain] = NUMBER.test(text)
    ? ['number', text.replace(/\.0*$|(\.\d*[1-9])0+$/, '$1')]
    : [kindOf(value), text.replace(TIME, '$1 $2')];
  return [crc32(`${name}=${form}`), crc32(`${name}=${plain}`)];
}

/** How many values a row has in common with the most alike of some others. */
export function likeness(cells: Cells, others: readonly Other[]): number {
  return compared(cells, others).reduce((most, { equal }) => Math.max(most, equal), 0);
}

/** One equal value says little, such as a country, unless the row has hardly any other. */
export function isLike(cells: Cells, others: readonly Other[]): boolean {
  return compared(cells, others).some(
    ({ equal, comparable }) => equal > 0 && 2 * equal >= (equal > 1 ? comparable : cells.length),
  );
}

/** For choosing between two rows, one of which it must be. Here one value does, if no other can be compared. */
export function mostlyAgrees(cells: Cells, others: readonly Other[]): boolean {
  return compared(cells, others).some(({ equal, comparable }) => 2 * equal > comparable);
}

function compared(cells: Cells, others: readonly Other[]): { equal: number; comparable: number }[] {
  const [forms, texts] = [new Set(cells.map(([form]) => form)), new Set(cells.map(([, text]) => text))];
  return others.map((other) => ({
    equal: other.cells.filter(([, text]) => texts.has(text)).length,
    comparable: other.cells.filter(([form, text]) => forms.has(form) || texts.has(text)).length,
  }));
}

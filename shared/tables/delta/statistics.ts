import * as z from 'zod';
import { type Json, quote } from '../../json/text.ts';
import { COLUMN } from '../../model/columns.ts';
import { decimalOf } from '../../schema/schema.ts';
import { DAY_MS, millisOf } from '../../schema/times.ts';
import { integerOfBound } from '../parquet/bounds.ts';
import type { Leaf } from '../parquet/layout.ts';
import type { LeafStatistics } from '../parquet/writer.ts';
import type { DataFile, NewFile } from '../table.ts';

type End = 'lower' | 'upper';

const time = z.object({ [COLUMN.publishedAt]: z.iso.datetime().transform(Date.parse) });
const statistics = z.object({ numRecords: z.int().min(0), minValues: time, maxValues: time });

/** The `stats` of an `add` action. It is written as text, since a long or a decimal must not pass through a double. */
export function printStatistics({ rows, statistics }: NewFile): Json {
  const bounds = (end: End): Json =>
    nested(statistics, ({ leaf, bounds }) => bounds && boundOf(leaf, bounds[end], end));
  const nulls = nested(statistics, ({ nulls }) => String(nulls));
  return `{"numRecords":${rows},"minValues":${bounds('lower')},"maxValues":${bounds('upper')},"nullCount":${nulls}}`;
}

export function parseStatistics(text: string): Pick<DataFile, 'rows' | 'from' | 'to'> {
  const { numRecords, minValues, maxValues } = statistics.parse(JSON.parse(text));
  return { rows: numRecords, from: minValues[COLUMN.publishedAt], to: maxValues[COLUMN.publishedAt] };
}

/** An object in the shape of the schema. */
function nested(all: readonly LeafStatistics[], print: (one: LeafStatistics) => Json | undefined, depth = 0): Json {
  const members = [...new Set(all.map(({ leaf }) => leaf.path[depth] as string))].flatMap((name) => {
    const below = all.filter(({ leaf }) => leaf.path[depth] === name);
    const first = below[0] as LeafStatistics;
    const value = first.leaf.path.length === depth + 1 ? print(first) : nested(below, print, depth + 1);
    return value === undefined ? [] : `${quote(name)}:${value}`;
  });
  return `{${members.join(',')}}`;
}

function boundOf(leaf: Leaf, bound: Buffer, end: End): Json | undefined {
  switch (leaf.type) {
    case 'boolean':
      return undefined;
    case 'string':
      return quote(bound.toString());
    case 'double':
      return String(bound.readDoubleLE());
    case 'date':
      return quote(new Date(bound.readInt32LE() * DAY_MS).toISOString().slice(0, 10));
    case 'timestamp':
      // Delta keeps milliseconds. Rounding outwards is right whether or not a reader allows for that.
      return timeOf(millisOf(integerOfBound(leaf, bound) + (end === 'upper' ? 999n : 0n)));
    default:
      return withPoint(integerOfBound(leaf, bound), decimalOf(leaf.type)?.scale ?? 0);
  }
}

/** Undefined past the year 9999, which RFC 3339 cannot write. Rounding up 9999-12-31 ("never") can get there. */
function timeOf(ms: number): Json | undefined {
  const text = new Date(ms).toISOString();
  return /^\d/.test(text) ? quote(text) : undefined;
}

function withPoint(unscaled: bigint, scale: number): Json {
  if (scale === 0) return String(unscaled);
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

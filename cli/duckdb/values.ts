import * as duckdb from '@duckdb/node-api';
import { JsonObject } from '../../shared/json/object.ts';
import { scanOwn } from '../../shared/json/scan.ts';
import { arrayOf, type Json, quote } from '../../shared/json/text.ts';
import { floatText } from '../../shared/schema/numbers.ts';

/** A value of DuckDB's as JSON, with every digit. What JSON has no form for is text. */
export function jsonOf(value: duckdb.DuckDBValue, type?: duckdb.DuckDBType): Json {
  if (typeof value === 'string') {
    const scanned = type?.alias === 'JSON' ? scanOwn(value) : undefined;
    return scanned?.ok ? scanned.text : quote(value);
  }
  if (typeof value === 'number' && !Number.isFinite(value)) return quote(String(value));
  if (typeof value === 'number' && type?.typeId === duckdb.DuckDBTypeId.FLOAT) return floatText(value);
  if (value === null || typeof value !== 'object' || value instanceof duckdb.DuckDBDecimalValue) return String(value);
  if (value instanceof duckdb.DuckDBVariantValue) return jsonOf(value.value, value.type);
  if (value instanceof duckdb.DuckDBUnionValue) return jsonOf(value.value);

  const inner = type && 'valueType' in type ? type.valueType : undefined;
  if ('items' in value) return arrayOf(value.items.map((item) => jsonOf(item, inner)));
  if (value instanceof duckdb.DuckDBMapValue) {
    return JsonObject.from(value.entries.map((entry) => [String(entry.key), jsonOf(entry.value, inner)])).text;
  }
  if (value instanceof duckdb.DuckDBStructValue) {
    const typeOf = (name: string) => (type instanceof duckdb.DuckDBStructType ? type.typeForEntry(name) : undefined);
    return JsonObject.from(Object.entries(value.entries).map(([name, each]) => [name, jsonOf(each, typeOf(name))]))
      .text;
  }
  // The library would print this in the machine's zone.
  if (value instanceof duckdb.DuckDBTimestampTZValue && value.isFinite) {
    return quote(`${String(new duckdb.DuckDBTimestampValue(value.micros)).replace(' ', 'T')}Z`);
  }
  return quote(String(value));
}

import type { InputFormat } from '../../flags/schema.ts';
import { JsonObject } from '../../json/object.ts';
import { Shape } from '../../json/shape.ts';
import { type Json, kindOf, quote, textOf } from '../../json/text.ts';
import type { Change } from '../../model/change.ts';
import { type Document, type Refusal, refuse, type Skip } from '../../model/outcome.ts';

/** What one event means: at least one change, nothing for a named reason, or bad data. */
export type Reading = readonly Change[] | Skip | Refusal;

/** One producer's envelope. */
export interface Producer {
  readonly name: Exclude<InputFormat, 'auto' | 'plain'>;
  /** How messages speak of one event: "a Debezium event". */
  readonly noun: string;
  /** Undefined when the event is not this producer's. An ordinary row that shares a few names with it is not. */
  read(document: Document): Reading | undefined;
}

/** Refuses an event that is clearly a producer's but cannot be applied. Nothing here may quote the event. */
export function broken(
  { noun }: Producer,
  fault: string,
  fix = 'Check the producer; if these are ordinary rows, set inputFormat to plain',
): Refusal {
  return refuse('invalid_event', `This is ${noun}, but ${fault}. ${fix}.`);
}

export function hasOnly(object: JsonObject, names: ReadonlySet<string>): boolean {
  return object.names.every((name) => names.has(name));
}

/** The member as a list of names, if it is an array of at least one string and nothing else. */
export function namesIn(object: JsonObject, name: string): string[] | undefined {
  const elements = object.array(name);
  return elements?.length && elements.every((each) => kindOf(each) === 'string') ? elements.map(textOf) : undefined;
}

interface CommonFields {
  readonly ts_ms: number | undefined;
  readonly db?: string | undefined;
  readonly schema?: string | undefined;
  readonly table: string | undefined;
}

/** A source for a producer that has other names for the common fields. Unknown and empty ones are left out. */
export function sourceOf(own: JsonObject, { ts_ms, db, schema, table }: CommonFields): JsonObject {
  const names = [...own.names];
  const values = [...own.values];
  const set = (name: string, value: Json): void => {
    const at = own.shape.indexOf(name);
    values[at < 0 ? names.push(name) - 1 : at] = value;
  };
  if (ts_ms !== undefined) set('ts_ms', String(ts_ms));
  if (db) set('db', quote(db));
  if (schema) set('schema', quote(schema));
  if (table) set('table', quote(table));
  return new JsonObject(Shape.of(names), values);
}

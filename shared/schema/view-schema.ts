import type { TableFlags } from '../flags/schema.ts';
import type { JsonObject } from '../json/object.ts';
import type { Json } from '../json/text.ts';
import { COLUMN, isMetadataColumn, MAX_COLUMNS, OPTIONAL_COLUMNS } from '../model/columns.ts';
import type { DataType } from '../model/types.ts';
import { type Conversion, type Converter, converterOf, isNumeric } from './conversion.ts';
import { commonType, narrowestType } from './infer.ts';
import type { Profile } from './profile.ts';
import type { Typing } from './typing.ts';
import { holds } from './widen.ts';

export interface ViewColumn {
  readonly name: string;
  readonly conversion: Conversion;
  /** How many values in the log do not fit it. */
  readonly misfits: number;
}

export interface ViewSchema {
  /** In the order in which they first appear, with those of metadata last. `_meta` is not among them. */
  readonly columns: readonly ViewColumn[];
  /** Every top-level name in the log, including those that cannot be a column. */
  readonly names: readonly string[];
  /** The columns and names above are as these leave them. */
  readonly renames: TableFlags['renameColumns'];
}

/** Empty, too long for Glue, or with what a SQL script cannot hold: a control character, or a variable of Spark's. */
const UNFIT_NAME = /^$|^.{256}|\p{Cc}|\$\{/su;

const METADATA_TYPES: readonly (readonly [string, DataType])[] = [
  [COLUMN.publishedAt, 'timestamp'],
  ...OPTIONAL_COLUMNS,
];

interface Seen {
  rows: number;
  readonly values: Profile;
  /** Only if the column's kind is known before its values are. */
  readonly convert: Converter | undefined;
  /** Whether its numbers are judged at the end, by their extents. */
  readonly isWidening: boolean;
  misfits: number;
}

/** Types a view's columns from the whole log. */
export class SchemaInference {
  readonly #typing: Typing;
  readonly #seen = new Map<string, Seen>();

  constructor(typing: Typing) {
    this.#typing = typing;
  }

  add(row: JsonObject): void {
    for (const [at, name] of row.names.entries()) {
      const seen = this.#seen.get(name) ?? this.#begin(name);
      const value = row.values[at] as Json;
      const extent = seen.values.observe(value);
      seen.rows++;
      if (seen.convert && value !== 'null' && !(extent && seen.isWidening) && seen.convert(value) === undefined)
        seen.misfits++;
    }
  }

  schema(): ViewSchema {
    // Engines ignore case, so of names that differ only by it one is the column: the tables', or else the commonest.
    const weight = ([name, { rows }]: [string, Seen]): number =>
      this.#typing.agreedName(name) === name ? Number.MAX_SAFE_INTEGER : rows;
    const spellings = new Map<string, string>();
    for (const [name] of [...this.#seen].sort((a, b) => weight(b) - weight(a))) {
      if (isMetadataColumn(name) || UNFIT_NAME.test(name) || spellings.size === MAX_COLUMNS) continue;
      if (!spellings.has(name.toLowerCase())) spellings.set(name.toLowerCase(), name);
    }
    const columns = [...this.#seen]
      .filter(([name]) => spellings.get(name.toLowerCase()) === name)
      .map(([name, seen]) => this.#columnOf(name, seen));
    const metadata = METADATA_TYPES.filter(([name]) => name === COLUMN.publishedAt || this.#seen.has(name)).map(
      ([name, type]) => ({ name, conversion: this.#shown({ type }), misfits: 0 }),
    );
    return {
      columns: [...columns, ...metadata],
      names: [...this.#seen.keys()],
      renames: this.#typing.flags.renameColumns,
    };
  }

  #begin(name: string): Seen {
    const typing = this.#typing;
    const type = typing.wanted(name)?.type;
    const seen = {
      rows: 0,
      values: typing.profileOf(name),
      convert: type && converterOf(this.#shown(typing.conversion(name, type))),
      isWidening: type !== undefined && typing.mayWiden(name, type),
      misfits: 0,
    };
    this.#seen.set(name, seen);
    return seen;
  }

  #columnOf(name: string, { values, isWidening, misfits }: Seen): ViewColumn {
    const typing = this.#typing;
    if (!typing.flags.sourceTypes && !typing.chosen(name)) {
      const type = narrowestType(values);
      return { name, conversion: this.#shown({ type, rounds: type === 'double' }), misfits: 0 };
    }
    const conversion = this.#shown(typing.conversion(name, typing.typeOfNew(name, values, commonType).type));
    if (!isWidening) return { name, conversion, misfits };
    if (!isNumeric(conversion.type)) return { name, conversion, misfits: 0 };
    const refused = values.extents.filter((extent) => !holds(conversion, extent));
    return { name, conversion, misfits: misfits + values.countOf(refused) };
  }

  /** Without `sourceTypes`, a view shows binary as the log holds it, in base64, and reads a string in a JSON column as JSON. */
  #shown(conversion: Conversion): Conversion {
    if (this.#typing.flags.sourceTypes) return conversion;
    if (conversion.type === 'variant') return { type: 'variant', encoding: 'text' };
    return conversion.type === 'binary' ? { type: 'string' } : conversion;
  }
}

import type { ColumnType, TableFlags } from '../flags/schema.ts';
import type { Json } from '../json/text.ts';
import type { Label, Members } from '../json/tokens.ts';
import { COLUMN, MAX_COLUMNS, OPTIONAL_COLUMNS } from '../model/columns.ts';
import { TypeInference } from './infer.ts';
import { type Column, type Schema, type ValueType, withColumns } from './schema.ts';

/** Glue's limit. */
const MAX_NAME_BYTES = 255;

type Nested = 'variant' | 'json';

const OURS = new Set(Object.values(COLUMN).map(fold));

/** Names that Iceberg or Delta keep for themselves, or would take for a field of `_meta`. One would break reading. */
const RESERVED_NAMES =
  /^(?:_(?:file|pos|deleted|spec_id|partition|row_id|last_updated_sequence_number|metadata)$|__delta_internal|_meta\.)/;

/** Gathers the columns that rows have and a schema lacks, and gives the schema that holds them. */
export class Evolution {
  readonly #schema: Schema;
  readonly #flags: TableFlags;
  readonly #mayAddColumn: (name: string) => boolean;
  readonly #taken: Set<string>;
  readonly #known: Set<string>;
  /** Those of the last rows, by their place, which spares most rows the search. */
  readonly #knownInOrder: Label[] = [];
  readonly #inferences = new Map<string, TypeInference>();

  constructor(schema: Schema, flags: TableFlags, mayAddColumn: (name: string) => boolean) {
    this.#schema = schema;
    this.#flags = flags;
    this.#mayAddColumn = mayAddColumn;
    const names = schema.fields.map(({ name }) => name);
    this.#taken = new Set(names.map(fold));
    this.#known = new Set([...names, COLUMN.meta, COLUMN.publishedAt]);
    if (flags.persistExtraMetadata) this.#observe(COLUMN.extraMetadata, 'null');
    if (flags.persistKey) this.#observe(COLUMN.key, 'null');
  }

  /** Whether the schema will differ. */
  get isNeeded(): boolean {
    return this.#inferences.size > 0 || this.#schema.fields.length === 0;
  }

  observe(row: Members): void {
    for (let at = 0; at < row.count; at++) {
      const label = row.labels[at] as Label;
      if (label === this.#knownInOrder[at]) continue;
      if (this.#known.has(label.name)) this.#knownInOrder[at] = label;
      else if (!this.#inferences.get(label.name)?.isSettled) this.#observe(label.name, row.jsonAt(at));
    }
  }

  schema(): Schema {
    if (!this.isNeeded) return this.#schema;
    const nested = this.#flags.variantTypeEnabled ? 'variant' : 'json';
    const added = [...this.#inferences].map(([name, inference]): Column => {
      const type = this.#givenType(name) ?? inference.type(nested);
      return { name, type: type === 'variant' ? nested : type };
    });
    if (this.#schema.fields.length > 0) return withColumns(this.#schema, added);
    return withColumns(this.#schema, [
      ...added.filter(({ name }) => !OPTIONAL_COLUMNS.has(name)),
      typedMetaColumn(nested),
      { name: COLUMN.publishedAt, type: 'timestamp' },
      ...added.filter(({ name }) => OPTIONAL_COLUMNS.has(name)),
      { name: COLUMN.rescued, type: nested },
    ]);
  }

  #observe(name: string, value: Json): void {
    let inference = this.#inferences.get(name);
    if (!inference) {
      // A null tells no type, and a column that does not exist yet reads as null once it does.
      if (!this.#admits(name) || (value === 'null' && !this.#givenType(name))) return;
      inference = new TypeInference();
      this.#inferences.set(name, inference);
      this.#taken.add(fold(name));
    }
    inference.observe(value);
  }

  #admits(name: string): boolean {
    const folded = fold(name);
    if (this.#taken.has(folded) || !this.#mayAddColumn(name)) return false;
    if (OPTIONAL_COLUMNS.has(name)) return true;
    if (this.#taken.size >= MAX_COLUMNS || OURS.has(folded) || RESERVED_NAMES.test(folded)) return false;
    return /^\P{Cc}+$/u.test(name) && Buffer.byteLength(name) <= MAX_NAME_BYTES;
  }

  #givenType(name: string): ValueType | undefined {
    return OPTIONAL_COLUMNS.get(name) ?? declaredType(this.#flags, name);
  }
}

/** What `columnTypes` says of a column. It has no say over those that Lakemark adds. */
export function declaredType({ columnTypes }: TableFlags, column: string): ColumnType | undefined {
  const folded = fold(column);
  if (OURS.has(folded)) return undefined;
  const type = Object.entries(columnTypes).find(([name]) => fold(name) === folded)?.[1];
  return type?.replace(/\b0(?=\d)/g, '') as ColumnType | undefined;
}

/** Gives one spelling to column names that some engine takes as equal, whether it folds case up or down. */
function fold(name: string): string {
  return name.toLowerCase().toUpperCase().toLowerCase().replaceAll('i\u0307', 'i');
}

function typedMetaColumn(nested: Nested): Column {
  const of = (type: ValueType, ...names: string[]): Column[] => names.map((name) => ({ name, type }));
  const source = [
    ...of('long', 'ts_ms'),
    ...of('string', 'db', 'schema', 'table', 'collection', 'tag'),
    ...of('boolean', 'snapshot'),
    ...of(nested, 'extra'),
  ];
  return {
    name: COLUMN.meta,
    type: 'struct',
    fields: [
      ...of('string', 'uuid', 'op'),
      { name: 'source', type: 'struct', fields: source },
      ...of('string', 'position'),
      // Text in any table, because queries group by it and engines cannot group by a Variant.
      ...of('json', 'key'),
      ...of(nested, 'before'),
      ...of('boolean', 'partial'),
      ...of('strings', 'nulls'),
      ...of('boolean', 'inherited', 'truncate'),
      ...of(nested, 'shadowed'),
      ...of('strings', 'repairs'),
    ],
  };
}

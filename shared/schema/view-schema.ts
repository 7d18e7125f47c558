import { includesColumn } from '../flags/conflicts.ts';
import type { ColumnType } from '../flags/schema.ts';
import type { JsonObject } from '../json/object.ts';
import { MAX_DIGITS } from '../json/repairs.ts';
import { type Json, type JsonKind, kindOf } from '../json/text.ts';
import { COLUMN, isMetadataColumn, MAX_COLUMNS, OPTIONAL_COLUMNS } from '../model/columns.ts';

export interface ViewColumn {
  readonly name: string;
  readonly type: ColumnType;
}

export interface ViewSchema {
  /** In the order in which they first appear, with those of metadata last. `_meta` is not among them. */
  readonly columns: readonly ViewColumn[];
  /** Every top-level name in the log, including those that cannot be a column. */
  readonly names: readonly string[];
}

/** Empty, too long for Glue, or with what a SQL script cannot hold: a control character, or a variable of Spark's. */
const UNFIT_NAME = /^$|^.{256}|\p{Cc}|\$\{/su;

const METADATA_TYPES: readonly ViewColumn[] = [
  { name: COLUMN.publishedAt, type: 'timestamp' },
  // The log holds binary as base64.
  ...[...OPTIONAL_COLUMNS].map(([name, type]): ViewColumn => ({ name, type: type === 'binary' ? 'string' : type })),
];

/** What the values of one name have in common. */
interface Seen {
  rows: number;
  readonly kinds: Set<JsonKind>;
  wholeDigits: number;
  scale: number;
  exponent: boolean;
  beyondLong: boolean;
  beyondDouble: boolean;
}

/** Gives each column the narrowest type that holds all of its values exactly. Text holds anything. */
export class SchemaInference {
  readonly #seen = new Map<string, Seen>();

  add(row: JsonObject): void {
    for (const [at, name] of row.names.entries()) {
      let seen = this.#seen.get(name);
      if (!seen) {
        seen = {
          rows: 0,
          kinds: new Set(),
          wholeDigits: 0,
          scale: 0,
          exponent: false,
          beyondLong: false,
          beyondDouble: false,
        };
        this.#seen.set(name, seen);
      }
      note(seen, row.values[at] as Json);
    }
  }

  schema(columnTypes: Readonly<Record<string, ColumnType>> = {}): ViewSchema {
    // Engines ignore case, so of names that differ only by it the commonest is the column.
    const commonest = new Map<string, string>();
    for (const [name] of [...this.#seen].sort(([, a], [, b]) => b.rows - a.rows)) {
      if (isMetadataColumn(name) || UNFIT_NAME.test(name) || commonest.size === MAX_COLUMNS) continue;
      if (!commonest.has(name.toLowerCase())) commonest.set(name.toLowerCase(), name);
    }
    const chosen = (name: string) =>
      Object.entries(columnTypes).find(([column]) => includesColumn([column], name))?.[1];
    const columns = [...this.#seen]
      .filter(([name]) => commonest.get(name.toLowerCase()) === name)
      .map(([name, seen]) => ({ name, type: chosen(name) ?? typeOf(seen) }));
    const metadata = METADATA_TYPES.filter(({ name }) => name === COLUMN.publishedAt || this.#seen.has(name));
    return { columns: [...columns, ...metadata], names: [...this.#seen.keys()] };
  }
}

function note(seen: Seen, value: Json): void {
  seen.rows++;
  const kind = kindOf(value);
  if (kind !== 'null') seen.kinds.add(kind === 'array' ? 'object' : kind);
  if (kind !== 'number') return;
  const [, whole = '', fraction = '', exponent] = /^-?0?(\d*)(?:\.(\d+))?(.+)?$/.exec(value) ?? [];
  seen.wholeDigits = Math.max(seen.wholeDigits, whole.length);
  seen.scale = Math.max(seen.scale, fraction.length);
  seen.exponent ||= exponent !== undefined;
  if (whole.length + fraction.length <= 15) return;
  seen.beyondDouble ||= !isDouble(value);
  if (!fraction && !exponent) seen.beyondLong ||= BigInt.asIntN(64, BigInt(value)) !== BigInt(value);
}

function typeOf({ kinds, wholeDigits, scale, exponent, beyondLong, beyondDouble }: Seen): ColumnType {
  if (kinds.size !== 1 || kinds.has('string')) return 'string';
  if (kinds.has('boolean')) return 'boolean';
  if (kinds.has('object')) return 'variant';
  if (exponent || wholeDigits + scale > MAX_DIGITS) return beyondDouble ? 'string' : 'double';
  return scale === 0 && !beyondLong ? 'long' : `decimal(${MAX_DIGITS},${scale})`;
}

/** Whether this is how some double is printed: in the fewest digits, or as Java does it, with a few more. */
function isDouble(number: Json): boolean {
  const digits = significantDigits(number);
  const double = Number(number);
  return [String(double), double.toPrecision(digits.length || 1)].some((text) => significantDigits(text) === digits);
}

function significantDigits(number: string): string {
  return number.replace(/[eE].*|[-.]/g, '').replace(/^0+|0+$/g, '');
}

// When a value of the lake and one of an export are the same, although a producer and a database spell it differently.
import { addedColumns, includesColumn } from '../../flags/conflicts.ts';
import { elementsOf, type JsonObject, type Member, objectOf } from '../../json/object.ts';
import { scan } from '../../json/scan.ts';
import { type Json, kindOf, quote, textOf } from '../../json/text.ts';
import { type Conversion, type Converter, converterOf, isNested } from '../../schema/conversion.ts';
import { exactOf } from '../../schema/numbers.ts';
import { folded } from '../../schema/schema.ts';
import { microsOf } from '../../schema/times.ts';
import { SchemaInference } from '../../schema/view-schema.ts';
import { memberOf } from '../../state/keys.ts';
import type { TableLog } from '../../state/table-log.ts';
import { readAgreement } from '../../tables/agreement.ts';

/** PostgreSQL's way of writing bytes. */
const HEX_BYTES = /^"\\\\x((?:[0-9a-f]{2})*)"$/i;

/** As far as the names of its files tell. */
export interface ExportFormat {
  readonly mayBeCsv: boolean;
  readonly isCsv?: boolean;
  /** What the column rules make of an empty cell, such as its hash. */
  readonly emptyIn?: (column: string) => Json | undefined;
}

/** Compares rows of a table with those of an export, by the types of the table's rows. It is given those first. */
export class Comparer {
  readonly #inference: SchemaInference;
  readonly #added: readonly string[];
  readonly #untyped = new Spellings();
  #spellings: Map<string, Spellings> | undefined;

  private constructor(inference: SchemaInference, added: readonly string[]) {
    this.#added = added;
    this.#inference = inference;
  }

  static async of({ store, table }: TableLog): Promise<Comparer> {
    const { typing } = await readAgreement(store, { ...table, flags: { ...table.flags, sourceTypes: true } });
    return new Comparer(new SchemaInference(typing), addedColumns(table.flags));
  }

  /** The table's. */
  get columns(): readonly string[] {
    return this.#inference.schema().names;
  }

  add(row: JsonObject): void {
    this.#inference.add(row);
  }

  spellingsOf(column: string): Spellings {
    this.#spellings ??= new Map(
      this.#inference.schema().columns.map(({ name, conversion }) => [folded(name), new Spellings(conversion)]),
    );
    return this.#spellings.get(folded(column)) ?? this.#untyped;
  }

  /** Those of the columns in which the two rows differ. */
  differing(
    stored: JsonObject,
    exported: JsonObject | undefined,
    columns: readonly string[],
    { mayBeCsv, isCsv, emptyIn }: ExportFormat,
  ): string[] {
    const isEmpty = (name: string, value: Json): boolean =>
      value === 'null' || value === '""' || value === emptyIn?.(name);
    // CSV has only text, and one way to write both of those.
    const isCell = ([name, value]: Member): boolean =>
      value === 'null' || kindOf(value) === 'string' || includesColumn(this.#added, name);
    const isText = isCsv || (mayBeCsv && exported?.members().every(isCell));
    return columns.filter((name) => {
      const [ours, theirs] = [memberOf(stored, name) ?? 'null', memberOf(exported, name) ?? 'null'];
      return !this.spellingsOf(name).areSame(ours, theirs) && !(isText && isEmpty(name, ours) && isEmpty(name, theirs));
    });
  }
}

/** Gives the values of one column a form in which equal ones are equal text. Null is `null`. */
export class Spellings {
  readonly #conversion: Conversion;
  readonly #asStored: Converter;
  readonly #asWritten: Converter;

  constructor(conversion: Conversion = { type: 'string' }) {
    const { type, rounds = false } = conversion;
    this.#conversion = conversion;
    this.#asStored = converterOf(conversion);
    this.#asWritten = converterOf({ type, isGiven: true, rounds });
  }

  ofStored(value: Json): string {
    return this.#spelling(value, this.#asStored);
  }

  /** An export may hold it as people write it, or as the producer sends it. The first is the likelier. */
  ofExported(value: Json): [string, string] {
    const hex = this.#conversion.type === 'binary' ? HEX_BYTES.exec(value)?.[1] : undefined;
    const written = hex === undefined ? value : quote(Buffer.from(hex, 'hex').toString('base64'));
    const stored = this.ofStored(value);
    return [this.#asWritten(written) === undefined ? stored : this.#spelling(written, this.#asWritten), stored];
  }

  areSame(stored: Json, exported: Json): boolean {
    if (stored === exported || this.ofExported(exported).includes(this.ofStored(stored))) return true;
    if (this.#conversion.isGiven) return false;
    // A column of mixed values is text, and nobody has said that it is meant to be.
    const [a, b] = [textOf(stored), textOf(exported)];
    const hasNumber = kindOf(stored) === 'number' || kindOf(exported) === 'number';
    const time = microsOf(a);
    return (hasNumber && numberOf(a) === numberOf(b)) || (time !== undefined && time === microsOf(b));
  }

  #spelling(value: Json, convert: Converter): string {
    if (value === 'null') return value;
    if (isNested(this.#conversion.type)) return nestedOf(value);
    const converted = convert(value);
    if (converted === null) return 'null';
    return quote(Buffer.isBuffer(converted) ? converted.toString('hex') : String(converted ?? `?${textOf(value)}`));
  }
}

function numberOf(text: string): string {
  const { negative, digits, exponent } = exactOf(text) ?? {};
  return digits === undefined ? text : `${negative && digits ? '-' : ''}${digits}e${exponent}`;
}

/** CSV holds nested values as text. */
function nestedOf(value: Json): string {
  const scanned = kindOf(value) === 'string' ? scan(textOf(value)) : undefined;
  return canonicalOf(scanned?.ok ? scanned.text : value);
}

/** Equal for equal values, whatever the order of their members or the spelling of their numbers. It rounds nothing. */
export function canonicalOf(value: Json): string {
  const members = objectOf(value)?.members();
  if (members) return `{${members.map(([name, inner]) => `${quote(name)}:${canonicalOf(inner)}`).sort()}}`;
  const elements = elementsOf(value);
  if (elements) return `[${elements.map(canonicalOf)}]`;
  return kindOf(value) === 'string' ? quote(textOf(value)) : numberOf(value);
}

import { newPathOf, pathsAsSent } from '../../flags/renames.ts';
import type { TableFlags } from '../../flags/schema.ts';
import type { ColumnRules } from '../../ingest/changes/column-rules.ts';
import { elementsOf, type JsonObject, objectOf } from '../../json/object.ts';
import { scan } from '../../json/scan.ts';
import { type Json, quote, textOf } from '../../json/text.ts';
import { memberOf } from '../../state/keys.ts';

/** Columns or paths, with the text that each must have. */
export type Selector = ReadonlyMap<string, string>;

/** Finds which of many selectors a row meets, at the cost of one look for each set of columns. */
export class Selection {
  readonly #flags: TableFlags;
  readonly #rules: ColumnRules | undefined;
  /** By a set of columns, and then by their values. */
  readonly #groups = new Map<string, { readonly columns: string[]; readonly numbers: Map<string, number[]> }>();

  constructor(selectors: readonly Selector[], flags: TableFlags, rules: ColumnRules | undefined) {
    this.#flags = flags;
    this.#rules = rules;
    for (const [number, selector] of selectors.entries()) {
      const columns = [...selector.keys()].map((name) => newPathOf(flags.renameColumns, name));
      const group = this.#groups.get(columns.join('\0')) ?? { columns, numbers: new Map<string, number[]>() };
      this.#groups.set(columns.join('\0'), group);
      const forms = [...selector.values()].map((text, at) => this.formsOf(columns[at] as string, text));
      for (const id of combinations(forms)) group.numbers.set(id, [...(group.numbers.get(id) ?? []), number]);
    }
  }

  /** A value as it was sent, and as the log has it if its column is hashed. */
  formsOf(column: string, text: string): string[] {
    return this.#isHashed(column) ? [text, this.#rules?.hash(text) ?? text] : [text];
  }

  get columns(): string[] {
    return [...this.#groups.values()].flatMap(({ columns }) => columns);
  }

  get namesHashedColumn(): boolean {
    return this.columns.some((column) => this.#isHashed(column));
  }

  /** The numbers of the selectors that these values meet. A column may have several, as one in a list has. */
  metBy(textsOf: (column: string) => readonly string[]): number[] {
    return [...this.#groups.values()].flatMap(({ columns, numbers }) =>
      combinations(columns.map(textsOf)).flatMap((id) => numbers.get(id) ?? []),
    );
  }

  #isHashed(column: string): boolean {
    return this.#rules?.named(newPathOf(this.#flags.renameColumns, column)) === 'hash';
  }
}

/** A stored row keeps an old name if it also has the new one. Where both have a value, they may be two columns. */
export function storedTextsAt({ renameColumns }: TableFlags, image: JsonObject | undefined, path: string): string[] {
  return (
    pathsAsSent(renameColumns, path)
      .map((each) => textsAt(image, each))
      .find((texts) => texts.length > 0) ?? []
  );
}

/** A path runs through each element of an array, and into a string that holds an object. */
export function textsAt(image: JsonObject | undefined, path: string): string[] {
  const own = memberOf(image, path);
  if (own !== undefined) return (elementsOf(own) ?? [own]).flatMap((value) => (value === 'null' ? [] : textOf(value)));
  const dot = path.indexOf('.');
  const outer = dot > 0 ? memberOf(image, path.slice(0, dot)) : undefined;
  const inner = outer === undefined ? [] : (elementsOf(outer) ?? [outer]);
  return inner.flatMap((value) => textsAt(objectIn(value), path.slice(dot + 1)));
}

function objectIn(value: Json): JsonObject | undefined {
  const scanned = value.startsWith('"{') ? scan(textOf(value)) : undefined;
  return scanned?.ok ? scanned.object : objectOf(value);
}

/** Each way of taking one text from every list, as a key's id is written. */
export function combinations(lists: readonly (readonly string[])[]): string[] {
  return lists
    .reduce<string[]>((heads, texts) => heads.flatMap((head) => texts.map((text) => `${head},${quote(text)}`)), [''])
    .map((joined) => `[${joined.slice(1)}]`);
}

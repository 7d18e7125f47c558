import { newNameOf } from '../../flags/renames.ts';
import type { TableFlags } from '../../flags/schema.ts';
import { elementsOf, type JsonObject, objectOf } from '../../json/object.ts';
import { scan } from '../../json/scan.ts';
import { arrayOf, type Json, kindOf, quote, textOf } from '../../json/text.ts';
import { COLUMN, TAG_KEY } from '../../model/columns.ts';
import { hashOf } from '../../model/hash.ts';
import type { Declaration } from '../../model/types.ts';
import { isBlank } from '../../state/blank-deletes.ts';

/** DMS sends the earlier value of `x` as `BI_x`, and omits `x` if it is null. So a rule for `x` covers `BI_x` too. */
const EARLIER_VALUE = /^bi_/i;

/** Estuary's materializations repeat the whole row in this column. */
const WHOLE_DOCUMENT = 'flow_document';

export type Treatment = 'keep' | 'hash' | 'exclude';

/** For stored rows: whether a value of a hashed column or path has been hashed before. `name` is the one that it is stored under. */
type HashTest = (path: string, value: Json, name: string) => boolean;

/** `includeColumns`, `excludeColumns` and `hashColumns`, on columns. leaks.ts has the other places that values reach. */
export class ColumnRules {
  /** Whether any rule leaves values out, and does not merely hash them. */
  readonly excludes: boolean;
  readonly #included: ReadonlySet<string> | undefined;
  readonly #excluded: ReadonlySet<string>;
  readonly #hashed: ReadonlySet<string>;
  /** The paths that lead to a rule: `a` and `a.b`, for `a.b.c`. */
  readonly #stems: ReadonlySet<string>;
  readonly #renames: TableFlags['renameColumns'];
  readonly #secret: string | undefined;
  readonly #isHashed: HashTest | undefined;
  /** By the names that rows have had. */
  readonly #columns = new Map<string, { readonly path: string; readonly treatment: Treatment }>();
  readonly #seenPaths = new Set<string>();

  /** Undefined for a table with no rules, whose rows then cost nothing. */
  static of(flags: TableFlags, secret: string | undefined, isHashed?: HashTest): ColumnRules | undefined {
    const any = flags.includeColumns || flags.excludeColumns.length > 0 || flags.hashColumns.length > 0;
    return any ? new ColumnRules(flags, secret, isHashed) : undefined;
  }

  private constructor(flags: TableFlags, secret: string | undefined, isHashed: HashTest | undefined) {
    this.#isHashed = isHashed;
    this.#included = flags.includeColumns && lowerCased(flags.includeColumns);
    this.#excluded = lowerCased(flags.excludeColumns);
    this.#hashed = lowerCased(flags.hashColumns);
    this.#stems = new Set(
      [...this.#excluded, ...this.#hashed].flatMap((path) =>
        [...path.matchAll(/\./g)].map(({ index }) => path.slice(0, index)),
      ),
    );
    this.excludes = this.#included !== undefined || this.#excluded.size > 0;
    this.#renames = flags.renameColumns;
    this.#secret = secret;
  }

  /** Each column or path that the rules name, in lower case, and whether a row has had it. */
  matches(): [column: string, seen: boolean][] {
    const named = [...(this.#included ?? []), ...this.#excluded, ...this.#hashed];
    return named.map((path) => [path, this.#seenPaths.has(path)]);
  }

  /** A key column that would lose all or part of its value. */
  excludedFrom(key: JsonObject): string | undefined {
    const loses = (name: string): boolean => {
      const { path, treatment } = this.#column(name);
      return (
        treatment === 'exclude' ||
        (this.#stems.has(path) && [...this.#excluded].some((each) => each.startsWith(`${path}.`)))
      );
    };
    return key.names.find((name) => name !== TAG_KEY && loses(name));
  }

  hide(columns: JsonObject): JsonObject {
    return columns.map((name, value) => this.value(name, value));
  }

  /** Undefined if it is left out. */
  value(name: string, value: Json): Json | undefined {
    const { path, treatment } = this.#column(name);
    if (path !== WHOLE_DOCUMENT || treatment !== 'keep') return this.#treated(path, treatment, value, name);
    return withinText(value, (text) => {
      const document = objectOf(text);
      return document ? this.hide(document.without(COLUMN.meta)).text : text === 'null' ? text : undefined;
    });
  }

  /** By `excludeColumns` and `hashColumns` alone, for a name that need not be a column's. */
  named(name: string): Treatment {
    const paths = [name, name.replace(EARLIER_VALUE, '')].flatMap((each) => withProjected(this.#pathOf(each)));
    if (paths.some((path) => this.#excluded.has(path))) return 'exclude';
    return paths.some((path) => this.#hashed.has(path)) ? 'hash' : 'keep';
  }

  /** A hash is text, whatever it was made of. */
  retype(declaration: Declaration): Declaration {
    return declaration.flatMap(([name, type]) => {
      const treatment = this.#treatmentOf(name);
      return treatment === 'exclude' ? [] : [[name, treatment === 'hash' ? 'string' : type] as const];
    });
  }

  /** The empty values and zeros that get hashed, by which readers could not tell a delete's filler. Any column may become the key. */
  blanksIn(columns: JsonObject): Json[] {
    return columns
      .members()
      .filter(([name, value]) => this.#column(name).treatment === 'hash' && isBlank(value))
      .map(([, value]) => value);
  }

  hash(content: string | Buffer): string {
    return hashOf(content, this.#secret);
  }

  #treated(path: string, treatment: Treatment, value: Json, name = path): Json | undefined {
    if (treatment === 'exclude') return undefined;
    if (treatment === 'hash')
      return value === 'null' || this.#isHashed?.(path, value, name) ? value : `"${this.hash(textOf(value))}"`;
    return this.#stems.has(path) ? this.#within(path, value) : value;
  }

  /** A path runs through each element of an array, and into a string that holds JSON. */
  #within(path: string, value: Json): Json | undefined {
    return withinText(value, (text) => {
      const elements = elementsOf(text)?.map((element) => this.#within(path, element) ?? 'null');
      const members = objectOf(text)?.map((name, member) => {
        const inner = `${path}.${name.toLowerCase()}`;
        const treatment = this.#excluded.has(inner) ? 'exclude' : this.#hashed.has(inner) ? 'hash' : 'keep';
        if (treatment !== 'keep') this.#seenPaths.add(inner);
        return this.#treated(inner, treatment, member);
      });
      return elements ? arrayOf(elements) : (members?.text ?? text);
    });
  }

  #column(name: string): { readonly path: string; readonly treatment: Treatment } {
    let column = this.#columns.get(name);
    if (!column) {
      const path = this.#pathOf(name);
      const twin = this.#pathOf(name.replace(EARLIER_VALUE, ''));
      column = { path: this.#stems.has(twin) ? twin : path, treatment: this.#treatmentOf(name) };
      this.#columns.set(name, column);
      this.#seenPaths.add(path);
    }
    return column;
  }

  #treatmentOf(name: string): Treatment {
    return this.#included?.has(this.#pathOf(name)) === false ? 'exclude' : this.named(name);
  }

  /** The rules have each column's new name, and its old one may still show. */
  #pathOf(name: string): string {
    return newNameOf(this.#renames, name).toLowerCase();
  }
}

/** Edits a value, or the JSON that it holds as text. Text that starts as JSON and is none cannot be picked apart, and goes. */
function withinText(value: Json, edit: (value: Json) => Json | undefined): Json | undefined {
  if (kindOf(value) !== 'string' || !/^\s*[{["]/.test(textOf(value))) return edit(value);
  const scanned = scan(textOf(value));
  const edited = scanned.ok ? withinText(scanned.text, edit) : undefined;
  // A name that comes twice may hide a value behind the one that was read.
  const isSame = scanned.ok && edited === scanned.text && scanned.repairs.length === 0;
  return isSame ? value : edited && quote(edited);
}

/** Estuary names a column that it takes out of a nested value by its pointer: `a/b` is part of `a`, and is `a.b`. */
function withProjected(name: string): string[] {
  const parts = name.split('/');
  return [name, ...parts.map((_, at) => parts.slice(0, at + 1).join('.'))];
}

function lowerCased(names: readonly string[]): Set<string> {
  return new Set(names.map((name) => name.toLowerCase()));
}

import { createHash, createHmac } from 'node:crypto';
import type { TableFlags } from '../../flags/schema.ts';
import type { JsonObject } from '../../json/object.ts';
import { elementsOf, objectOf } from '../../json/object.ts';
import { scan } from '../../json/scan.ts';
import { arrayOf, type Json, textOf } from '../../json/text.ts';
import { TAG_KEY } from '../../model/columns.ts';
import { bytesOf, type Message } from '../../model/message.ts';
import type { LogRow } from '../../model/row.ts';
import type { Declaration } from '../../model/types.ts';

/** Source fields that quote the row's values in a form that no rule can pick apart. */
const QUOTING_FIELDS = ['query', 'redo_sql', 'sql', 'comment', 'partition-key-value'];

/** Properties in which Debezium and CloudEvents repeat a key. */
const KEY_PROPERTIES = ['__debezium.oldkey', '__debezium.newkey', 'partitionkey', 'ce_partitionkey'];

/** DMS sends the earlier value of `x` as `BI_x`, and omits `x` if it is null. So a rule for `x` covers `BI_x` too. */
const EARLIER_VALUE = /^bi_/;

type Treatment = 'keep' | 'hash' | 'exclude';

/** `includeColumns`, `excludeColumns` and `hashColumns`, applied wherever a value would show. */
export class ColumnRules {
  readonly #included: ReadonlySet<string> | undefined;
  readonly #excluded: ReadonlySet<string>;
  readonly #hashed: ReadonlySet<string>;
  readonly #secret: string | undefined;
  readonly #treatments = new Map<string, Treatment>();

  /** Undefined for a table with no rules, whose rows then cost nothing. */
  static of(flags: TableFlags, secret: string | undefined): ColumnRules | undefined {
    const any = flags.includeColumns || flags.excludeColumns.length > 0 || flags.hashColumns.length > 0;
    return any ? new ColumnRules(flags, secret) : undefined;
  }

  private constructor(flags: TableFlags, secret: string | undefined) {
    this.#included = flags.includeColumns && lowerCased(flags.includeColumns);
    this.#excluded = lowerCased(flags.excludeColumns);
    this.#hashed = lowerCased(flags.hashColumns);
    this.#secret = secret;
  }

  /** Each column that the rules name, in lower case, and whether a row has had it. */
  matches(): [column: string, seen: boolean][] {
    const seen = lowerCased([...this.#treatments.keys()]);
    return [...(this.#included ?? []), ...this.#excluded, ...this.#hashed].map((name) => [name, seen.has(name)]);
  }

  excludedFrom(key: JsonObject): string | undefined {
    return key.names.find((name) => name !== TAG_KEY && this.#treatment(name) === 'exclude');
  }

  /** `sent` is every column of the event, of which a delete may have kept only the key. */
  apply(row: LogRow, sent: JsonObject): LogRow {
    const shadowed = row.shadowed && this.#hideWithin(row.shadowed);
    return {
      ...row,
      columns: this.#hide(row.columns),
      key: row.key?.map((name, value) => (name === TAG_KEY ? value : this.#value(name, value))),
      before: row.before && this.#hide(row.before),
      shadowed: shadowed?.size ? shadowed : undefined,
      source: row.source.filter((name) => !QUOTING_FIELDS.includes(name)),
      message: { ...row.message, key: this.#messageKey(row, sent), properties: this.#properties(row.message) },
    };
  }

  /** A hash is text, whatever it was made of. */
  retype(declaration: Declaration): Declaration {
    return declaration.flatMap(([name, type]) => {
      const treatment = this.#treatmentOf(name);
      return treatment === 'exclude' ? [] : [[name, treatment === 'hash' ? 'string' : type] as const];
    });
  }

  #hide(columns: JsonObject): JsonObject {
    return columns.map((name, value) => this.#value(name, value));
  }

  /** What an envelope held beside its row may repeat columns at any depth. */
  #hideWithin(members: JsonObject): JsonObject {
    const left = this.#hide(members);
    return left.map((name, value) => this.#hideIn(value, left.object(name)));
  }

  #hideIn(value: Json, object = objectOf(value)): Json {
    if (object) return this.#hideWithin(object).text;
    const elements = value.includes('{') ? elementsOf(value) : undefined;
    return elements ? arrayOf(elements.map((element) => this.#hideIn(element))) : value;
  }

  #value(name: string, value: Json): Json | undefined {
    const treatment = this.#treatment(name);
    if (treatment === 'exclude') return undefined;
    return treatment === 'hash' && value !== 'null' ? `"${this.#hash(textOf(value))}"` : value;
  }

  /** A message key is opaque, so it is hidden whole when it names or holds a hidden column, or may hold one unseen. */
  #messageKey({ message, key, before, op, partial }: LogRow, sent: JsonObject): Message['key'] {
    if (message.key === undefined) return undefined;
    const bytes = bytesOf(message.key);
    const text = bytes.toString();
    const scanned = scan(text);
    const object = scanned.ok ? scanned.object : undefined;
    const values = [...sent.members(), ...(before?.members() ?? [])];

    const named = [...(key?.names ?? []), ...((object?.object('payload') ?? object)?.names ?? [])];
    const held = values.filter(([, value]) => value !== '""' && text.includes(textOf(value))).map(([name]) => name);
    const treatments = [...named, ...held].filter((name) => name !== TAG_KEY).map((name) => this.#treatment(name));

    // A delete or a partial row does not show all its values, so its key must be accounted for by those that it shows.
    const explained = object !== undefined || values.some(([, value]) => textOf(value) === text);
    if ((op === 'd' || partial) && !explained) {
      treatments.push(this.#included || this.#excluded.size > 0 ? 'exclude' : 'hash');
    }
    if (treatments.includes('exclude')) return undefined;
    return treatments.includes('hash') ? this.#hash(bytes) : message.key;
  }

  /** Properties are no columns, so `includeColumns` leaves them; one that is named like a hidden column is hidden. */
  #properties({ properties }: Message): JsonObject {
    return properties.map((name, value) => {
      const lower = name.toLowerCase();
      if (KEY_PROPERTIES.includes(name) || this.#excluded.has(lower)) return undefined;
      return this.#hashed.has(lower) ? `"${this.#hash(textOf(value))}"` : value;
    });
  }

  /** Also remembers that a row has had the column. */
  #treatment(name: string): Treatment {
    let treatment = this.#treatments.get(name);
    if (treatment === undefined) {
      treatment = this.#treatmentOf(name);
      this.#treatments.set(name, treatment);
    }
    return treatment;
  }

  #treatmentOf(name: string): Treatment {
    const lower = name.toLowerCase();
    const names = (rule: ReadonlySet<string>): boolean => rule.has(lower) || rule.has(lower.replace(EARLIER_VALUE, ''));
    const excluded = names(this.#excluded) || this.#included?.has(lower) === false;
    return excluded ? 'exclude' : names(this.#hashed) ? 'hash' : 'keep';
  }

  #hash(content: string | Buffer): string {
    const hash = this.#secret === undefined ? createHash('sha256') : createHmac('sha256', this.#secret);
    return hash.update(content).digest('hex');
  }
}

function lowerCased(names: readonly string[]): Set<string> {
  return new Set(names.map((name) => name.toLowerCase()));
}

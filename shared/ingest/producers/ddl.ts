// What a DDL statement does to a table's rows, for the producers that send its text. It reads MySQL's and Oracle's
// statements only as far as that question needs, and takes one that it does not know to change no row.
import { JsonObject } from '../../json/object.ts';
import { quote } from '../../json/text.ts';
import type { Alteration, Change, DdlEffect } from '../../model/change.ts';
import { LIMITS, mebibytes } from '../../model/limits.ts';
import { refuse, type Skip, skip } from '../../model/outcome.ts';
import { sourceTableName } from '../../model/source.ts';
import type { Reading } from './producer.ts';

const QUOTED_NAME = '`(?:[^`]|``)*`|"(?:[^"]|"")*"';
/** The text inside MySQL's `/*!50100 ...` is part of the statement, so only its marks are passed over. */
const TOKEN = new RegExp(
  String.raw`(/\*!\d*|\*/|/\*[^]*?(?:\*/|$)|(?:--\s|#).*)|${QUOTED_NAME}|'(?:[^'\\]|\\[^]|'')*'|[\p{L}\p{N}_$][\p{L}\p{N}_$#]*|\S`,
  'gu',
);

/** Each is matched against one clause of an ALTER TABLE, as `Words.clause` gives it. */
const CLAUSES: readonly (readonly [RegExp, DdlEffect | undefined])[] = [
  [/^(?:DROP|TRUNCATE|DISCARD|IMPORT) (?:(?:SUB)?PARTITIONS?|TABLESPACE)\b/, 'partitions'],
  [
    /^(?:ADD|DROP|RENAME) (?:INDEX|KEY|PRIMARY|FOREIGN|UNIQUE|CHECK|CONSTRAINT|FULLTEXT|SPATIAL|SUPPLEMENTAL|(?:SUB)?PARTITION)\b/,
    undefined,
  ],
  // A new column that is null in every row reads rightly as it is.
  [/^ADD .*\b(?:DEFAULT (?!NULL\b)|NOT NULL|AUTO_INCREMENT|SERIAL|AS\b|PRIMARY KEY)/, 'columns'],
  // MySQL refuses to cut text or a whole number short, but it rounds to these types.
  [
    /^(?:MODIFY (?:COLUMN |\( )?(?!COLUMN )\S+|CHANGE (?:COLUMN )?_?(\S+) _?\1) (?:DEC|NUMERIC|NUMBER|FIXED|FLOAT|DOUBLE|REAL|DATE|TIME)/i,
    'rounded',
  ],
  [/^CHANGE (?:COLUMN )?_?(\S+) _?\1 /i, undefined],
  [/^(?:DROP|RENAME COLUMN|CHANGE|SET UNUSED) /, 'columns'],
];

const TOO_MANY_PARTS = refuse(
  'limit_exceeded',
  `The statement is past the limit of ${LIMITS.partsPerStatement} tables or clauses, or of ${mebibytes(LIMITS.repeatedEventBytes)} with its source fields repeated on each. Resync the tables that it changed`,
);

export function truncateOf(source: JsonObject): Change {
  return { op: 'd', columns: JsonObject.EMPTY, source, snapshot: false, truncate: true };
}

function altered(alterations: readonly Alteration[]): Skip {
  return alterations.length > 0 ? { ...skip('schema_change'), alterations } : skip('schema_change');
}

/**
 * `here` is a truncate at the statement's place. A truncate or a drop is applied. A rename is not: whether the lake has
 * all rows of the other table is not in the event, and tools that change a schema online swap in one that it lacks.
 */
export function readDdl(sql: string, here: Change): Reading {
  const words = new Words(sql);
  const table = (): Change[] => {
    const parts = words.name();
    return parts.length > 0 ? [{ ...here, source: naming(here.source, parts) }] : [];
  };
  const list = <T>(item: () => T[], read: (items: T[]) => Reading): Reading => {
    const items = item();
    while (words.take(',')) {
      const count = items.push(...item());
      if (count > LIMITS.partsPerStatement || count * here.source.text.length > LIMITS.repeatedEventBytes)
        return TOO_MANY_PARTS;
    }
    return read(items);
  };

  if (
    words.take('TRUNCATE', 'TABLE') ||
    words.take('DROP', 'TABLE') ||
    words.take('DROP', 'TABLES') ||
    words.take('TRUNCATE') ||
    words.take('CREATE', 'OR', 'REPLACE', 'TABLE')
  ) {
    words.take('IF', 'EXISTS');
    return list(table, (emptied) =>
      emptied.length > 0 ? emptied.map((change) => ({ ...change, fromDdl: true })) : altered([]),
    );
  }
  if (words.take('DROP', 'DATABASE') || words.take('DROP', 'SCHEMA')) {
    words.take('IF', 'EXISTS');
    return altered(words.name().map((other) => ({ effect: 'database_dropped', change: here, other })));
  }
  if (words.take('RENAME')) {
    if (!words.take('TABLE')) words.take('TABLES');
    return list(() => renaming(table(), words.take('TO') ? table() : []), altered);
  }
  if (!words.take('ALTER')) return altered([]);
  for (const option of ['ONLINE', 'IGNORE']) words.take(option);
  const [change] = words.take('TABLE') ? table() : [];
  if (!change) return altered([]);
  return list((): Alteration[] => {
    if (!/^RENAME (?!(?:COLUMN|INDEX|KEY|CONSTRAINT|(?:SUB)?PARTITION) )/.test(words.clause(false))) {
      // The other table of an exchange loses and gains rows too.
      if (words.take('EXCHANGE')) {
        words.skipPast('TABLE');
        return [change, ...table()].map((each) => ({ effect: 'partitions', change: each }));
      }
      const other = words.renamedColumn();
      const clause = words.clause(true);
      const effect = CLAUSES.find(([pattern]) => pattern.test(clause))?.[1];
      // Most such statements widen a type, so they raise no alarm.
      if (effect === 'rounded') return [{ effect, change, isRoutine: true }];
      return effect ? [{ effect, change, ...(other && { other }) }] : [];
    }
    for (const word of ['RENAME', 'TO', 'AS']) words.take(word);
    return renaming([change], table());
  }, altered);
}

function renaming([from]: readonly Change[], [to]: readonly Change[]): Alteration[] {
  if (!from || !to) return [];
  return [
    { effect: 'renamed_to', change: from, other: sourceTableName(to.source) },
    { effect: 'renamed_from', change: to, other: sourceTableName(from.source) },
  ];
}

/** The source with this table. Where the producer names the same one, its spelling holds: the statement's may differ in case. */
function naming(source: JsonObject, parts: readonly string[]): JsonObject {
  const fields = source.string('schema') ? ['table', 'schema', 'db'] : ['table', 'db'];
  return fields.reduce((named, field, at) => {
    const part = parts.at(-1 - at);
    if (part === undefined) return named;
    const own = source.string(field)?.split(',') ?? [];
    const spelled = own.includes(part) ? part : own.find((each) => each.toLowerCase() === part.toLowerCase());
    return named.with(field, quote(spelled ?? part));
  }, source);
}

class Words {
  readonly #words: string[] = [];
  #at = 0;

  constructor(sql: string) {
    for (const [word, comment] of sql.matchAll(TOKEN)) if (comment === undefined) this.#words.push(word);
  }

  /** Steps over these words if they come next. */
  take(...wanted: readonly string[]): boolean {
    const found = wanted.every((word, at) => this.#words[this.#at + at]?.toUpperCase() === word);
    if (found) this.#at += wanted.length;
    return found;
  }

  skipPast(word: string): void {
    while (this.#at < this.#words.length && !this.take(word)) this.#at++;
  }

  /** The parts of a dotted name. */
  name(): string[] {
    const parts: string[] = [];
    do {
      const word = this.#words[this.#at] ?? '';
      if (!/^(?:[`"].|[\p{L}\p{N}_$])/u.test(word)) return [];
      this.#at++;
      parts.push(unquoted(word));
    } while (this.take('.'));
    return parts;
  }

  /** Its old and new names as JSON, if the next clause renames a column. */
  renamedColumn(): string | undefined {
    const start = this.#at;
    const renames = this.take('RENAME', 'COLUMN') || this.take('CHANGE', 'COLUMN') || this.take('CHANGE');
    const old = this.name();
    this.take('TO');
    const names = [...old, ...this.name()];
    this.#at = start;
    return renames && names.length === 2 ? JSON.stringify(names) : undefined;
  }

  /** Up to the next comma outside brackets, in capitals. A quoted name is marked, so that it passes for no keyword. */
  clause(consume: boolean): string {
    const kept: string[] = [];
    let at = this.#at;
    for (let depth = 0; at < this.#words.length && (depth > 0 || this.#words[at] !== ','); at++) {
      const word = this.#words[at] as string;
      depth += word === '(' ? 1 : word === ')' ? -1 : 0;
      kept.push(
        word.startsWith("'")
          ? "''"
          : /^[`"]/.test(word)
            ? `_${unquoted(word).replace(/\W/g, '_')}`
            : word.toUpperCase(),
      );
    }
    if (consume) this.#at = at;
    return kept.join(' ');
  }
}

function unquoted(word: string): string {
  const [mark = ''] = word;
  return mark === '`' || mark === '"' ? word.slice(1, -1).replaceAll(mark + mark, mark) : word;
}

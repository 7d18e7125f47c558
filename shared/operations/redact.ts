// Applies today's column rules to rows that are stored, with the code that ingest runs.
import { includesColumn, isExcluded, keyExcluded } from '../flags/conflicts.ts';
import type { Flags, TableFlags } from '../flags/schema.ts';
import { ColumnRules } from '../ingest/changes/column-rules.ts';
import { hidden } from '../ingest/changes/leaks.ts';
import { showsInPosition } from '../ingest/transform/plain-rows.ts';
import { JsonObject } from '../json/object.ts';
import { arrayOf, type Json, textOf } from '../json/text.ts';
import { blankNoteOf, editTypesNotes, isOfRedact, readNotes, rulesNoteOf, writeNote } from '../log/notes.ts';
import type { LakeTable } from '../log/tables.ts';
import { hashTermOf, WriterTerms } from '../log/writers.ts';
import { groupBy } from '../model/collections.ts';
import { COLUMN, isMetadataColumn } from '../model/columns.ts';
import { UsageError } from '../model/errors.ts';
import { HASH } from '../model/hash.ts';
import { bytesOf } from '../model/message.ts';
import { formatPublishedAt } from '../model/uuid.ts';
import { erasedOf } from '../state/erasures.ts';
import { memberOf, metaOf } from '../state/keys.ts';
import type { TableLog } from '../state/table-log.ts';
import type { Operator } from './rewrite/operator.ts';
import { type Rewritten, rewrite } from './rewrite/rewrite.ts';
import { catchUp, removeFromTables } from './rewrite/tables.ts';
import { requireSecret, secretsOf } from './secrets.ts';
import { StoredRules, sourceOf } from './stored-rules.ts';

export interface Redacted extends Rewritten {
  /** The columns that it takes out of some row, and those in which it changes some value. */
  readonly removedColumns: readonly string[];
  readonly changedColumns: readonly string[];
  /** Hashed columns in which every value already had the form of a hash. */
  readonly alreadyHashed: readonly string[];
  /** What the rules name and no row has, as none does of a column that has always been excluded. */
  readonly unmatched: readonly string[];
  /** Rows whose position holds a hidden value, by `orderBy`. */
  readonly rowsWithValueInPosition: number;
  /** What stays in rows that do not say which table they came from, since its rule may not be for them. */
  readonly disputedColumns: readonly string[];
  /** What such rows lose by the rule of a table that is renamed or routed to theirs. They may have come under its own name. */
  readonly assumedColumns: readonly string[];
  /** It hashes the key of a table whose erasures know their keys only as they were. */
  readonly outdatesErasures: boolean;
}

export async function redact(operator: Operator, log: TableLog): Promise<Redacted> {
  const { lake, hashSecret } = operator;
  const { name, flags, logs } = log.table;
  const rules = ColumnRules.of(flags, hashSecret);
  if (!rules) {
    throw new UsageError(
      `The flags have no column rule for ${name}. Set excludeColumns, hashColumns or includeColumns`,
    );
  }
  const terms = await new WriterTerms(lake).refresh();
  const hashing = hashTermOf(flags, hashSecret);
  if (hashing.secret) requireSecret(log.table, secretsOf(terms, log.table).slice(-1), hashSecret);
  if (log.losses && flags.tableFormats.length > 0)
    throw new UsageError(`${log.losses} Until then its tables cannot be built again`);

  const gone = await knownToBeGone(log);
  if (!operator.dryRun && flags.hashColumns.length > 0 && new StoredRules(operator.flags, log.table).mayDispute) {
    // A key that would be split must be refused before any object is written.
    await redact({ ...operator, dryRun: true }, log);
  }
  const redactor = new Redactor(operator.flags, log.table, hashSecret);
  const done = await rewrite(operator, log, {
    command: 'redact',
    edit: (rows) => redactor.edit(rows),
    async prepare() {
      await terms.add([{ table: name, epoch: 0, ...hashing, since: operator.now() }]);
      // So that `status` knows what these rows lack, should the rules be taken off before any other is written.
      const note = { ...rulesNoteOf(flags, name, formatPublishedAt(operator.now())), fingerprints: undefined };
      if (log.table.sourceNames.length === 0) await writeNote(lake, name, note);
      await editTypesNotes(lake, logs, (note) => ({ ...note, types: rules.retype(note.types) }));
    },
    async mendTables(jobs, { removals, hasChanged }) {
      // A rebuild refuses to drop rows, so those of an interrupted `erase` or `expire` go first.
      if (removals.length > 0) await removeFromTables(operator, jobs, removals, {});
      if (!hasChanged) return 0;
      const files = await Promise.all(jobs.map(async (job) => (await job.open()).files()));
      const keepsType = (column: string): boolean => rules.retype([[column, 'long']])[0]?.[1] === 'long';
      await catchUp(operator, jobs, { rebuild: true, keepsType });
      return files.flat().length;
    },
  });
  for (const blank of operator.dryRun ? [] : redactor.blanks)
    await writeNote(lake, name, blankNoteOf(blank, hashSecret));
  const erased = redactor.changedKeys.size > 0 && (await erasedOf(lake, log.table));
  const { findings } = redactor;
  const unmatched = findings.unmatched.filter((path) => !includesColumn(gone, path));
  return { ...done, ...findings, unmatched, outdatesErasures: !!erased };
}

/** Columns that no stored row need have, though their names are right: ingest has seen them, or `redact` has had them before. */
async function knownToBeGone({ store, table }: TableLog): Promise<string[]> {
  const notes = await readNotes(store, table.related, ['layout', 'rules']);
  const ofRedact = notes.flatMap((note) => (note.kind === 'rules' && isOfRedact(note) ? note.excludeColumns : []));
  const seen = notes.flatMap((note) => (note.kind === 'layout' ? note.names : []));
  return [...ofRedact, ...seen.filter((name) => isExcluded(table.flags, name))];
}

class Redactor {
  /** The columns of the key that it has hashed in some row. */
  readonly changedKeys = new Set<string>();
  readonly blanks = new Set<Json>();
  readonly #table: LakeTable;
  readonly #stored: StoredRules;
  readonly #secret: string | undefined;
  /** By path: whether some value was no hash. */
  readonly #wasPlain = new Map<string, boolean>();
  readonly #wasSeen = new Map<string, boolean>();
  readonly #removed = new Set<string>();
  readonly #changed = new Set<string>();
  readonly #assumed = new Set<string>();
  #inPositions = 0;

  constructor(flags: Flags, table: LakeTable, secret: string | undefined) {
    this.#table = table;
    this.#stored = new StoredRules(flags, table);
    this.#secret = secret;
  }

  get findings(): Omit<Redacted, keyof Rewritten | 'outdatesErasures'> {
    const disputedColumns = [...this.#stored.perhapsExposed];
    const lacking = (found: Map<string, boolean>): string[] =>
      [...found].flatMap(([path, is]) => (is || includesColumn(disputedColumns, path) ? [] : path));
    return {
      removedColumns: [...this.#removed],
      changedColumns: [...this.#changed],
      alreadyHashed: lacking(this.#wasPlain),
      unmatched: lacking(this.#wasSeen),
      rowsWithValueInPosition: this.#inPositions,
      disputedColumns,
      assumedColumns: [...this.#assumed],
    };
  }

  /** Each source's rows of an object were written under one set of flags. So if one of a column's values is plain, all are. */
  edit(rows: readonly JsonObject[]): JsonObject[] {
    const next = new Map<JsonObject, JsonObject>();
    for (const [source, own] of groupBy(rows, sourceOf)) {
      const flags = this.#stored.flagsOf(source);
      const plain = plainColumns(own, flags);
      const rules = ColumnRules.of(flags, this.#secret, (path, value, name) => {
        const isHashed = HASH.test(value) && !plain.has(name);
        this.#wasPlain.set(path, this.#wasPlain.get(path) || !isHashed);
        return isHashed;
      });
      if (!rules) continue;
      for (const row of own) next.set(row, this.#redacted(row, rules, flags));
      for (const row of source === undefined ? own : [])
        for (const name of this.#stored.assumedIn(row)) this.#assumed.add(name);
      for (const [path, seen] of rules.matches()) this.#wasSeen.set(path, this.#wasSeen.get(path) || seen);
    }
    const edited = rows.map((row) => next.get(row) ?? row);
    for (const row of edited) this.#stored.add(row);
    this.#refuseSplitKey();
    return edited;
  }

  /** A row that kept its plain key would no longer be replaced or deleted by its later changes. */
  #refuseSplitKey(): void {
    const column = [...this.changedKeys].find((name) => includesColumn([...this.#stored.perhapsExposed], name));
    if (column === undefined) return;
    throw new UsageError(
      `The key column ${column} would stay plain in rows that do not say which table they came from. Give its rule to "${this.#table.name}", which hashes it for all of the merged tables, or take the rule off`,
    );
  }

  #redacted(row: JsonObject, rules: ColumnRules, flags: TableFlags): JsonObject {
    const [meta, extra] = [metaOf(row), row.object(COLUMN.extraMetadata)];
    const isOurs = (name: string): boolean => isMetadataColumn(name) || Object.hasOwn(flags.staticColumns, name);
    const columns = row.filter((name) => !isOurs(name));
    const [key, before, shadowed] = ['key', 'before', 'shadowed'].map((name) => meta.object(name));
    const excluded = key && rules.excludedFrom(key);
    if (excluded !== undefined) throw new UsageError(`In the flags, ${keyExcluded(excluded)}`);

    const sentKey = row.string(COLUMN.key);
    const message = {
      key: sentKey === undefined ? undefined : Buffer.from(sentKey, 'base64'),
      properties: extra?.object('__properties') ?? JsonObject.EMPTY,
    };
    const source = meta.object('source') ?? JsonObject.EMPTY;
    const persisted = { persistKey: true, persistExtraMetadata: true };
    const safe = hidden({ columns, key, before, shadowed, source, message }, columns, rules, persisted);
    const isHidden = (value: Json, at: number): boolean => safe.columns.get(columns.names[at] as string) !== value;
    if (meta.string('op') === 'd') for (const blank of rules.blanksIn(before ?? columns)) this.blanks.add(blank);
    this.#noteColumns(columns, safe.columns);
    this.#noteColumns(before, safe.before);
    if (showsInPosition(meta.string('position') ?? '', columns.values.filter(isHidden))) this.#inPositions++;
    for (const name of key?.names ?? []) if (safe.key?.get(name) !== key?.get(name)) this.changedKeys.add(name);
    for (const name of flags.primaryKey ?? [])
      if (memberOf(safe.columns, name) !== memberOf(columns, name)) this.changedKeys.add(name);

    const parts: Record<string, JsonObject | undefined> = { ...safe, message: undefined };
    const nulls = meta.array('nulls')?.filter((name) => safe.columns.has(textOf(name)));
    const safeMeta = meta.map((name, value) => {
      if (name === 'nulls') return nulls?.length ? arrayOf(nulls) : undefined;
      return name in parts ? parts[name]?.text : value;
    });
    const safeKey = HASH.test(`"${message.key}"`) ? message.key : safe.message.key;
    return row.map((name, value) => {
      if (name === COLUMN.meta) return safeMeta.text;
      if (name === COLUMN.sourceMetadata) return safe.source.text;
      if (name === COLUMN.extraMetadata) return extra?.with('__properties', safe.message.properties.text).text;
      if (name === COLUMN.key) return safeKey === undefined ? 'null' : `"${bytesOf(safeKey).toString('base64')}"`;
      return isOurs(name) ? value : safe.columns.get(name);
    });
  }

  #noteColumns(stored: JsonObject | undefined, safe: JsonObject | undefined): void {
    for (const [name, value] of stored?.members() ?? []) {
      const next = safe?.get(name);
      if (next !== value) (next === undefined ? this.#removed : this.#changed).add(name);
    }
  }
}

/** The columns in which some row has a value that is no hash, by their stored names: one that was renamed may be hashed under just one. */
function plainColumns(rows: readonly JsonObject[], { hashColumns }: TableFlags): Set<string> {
  const plain = new Set<string>();
  for (const row of hashColumns.length > 0 ? rows : []) {
    for (const image of [row, metaOf(row).object('before') ?? JsonObject.EMPTY]) {
      for (const [at, value] of image.values.entries())
        if (value !== 'null' && !HASH.test(value)) plain.add(image.names[at] as string);
    }
  }
  return plain;
}

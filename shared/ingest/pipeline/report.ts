import type { RefusalCode, SkipReason, WarningCode } from '../../model/outcome.ts';

const HARMLESS_TO_STATE: readonly WarningCode[] = ['unreadable_position', 'rule_not_applied', 'order_shows_excluded'];

/** Whether the warning says that current state may differ from the source, so that someone should look now. */
export function putsStateInDoubt({ code }: Warning): boolean {
  return !HARMLESS_TO_STATE.includes(code);
}

const WARNINGS: Record<WarningCode, string> = {
  delete_without_key: 'deletes have no known key, so they remove nothing. Set primaryKey for this table',
  key_missing:
    'rows lack a column of primaryKey, so they have no key. The flag may be wrong, or the column renamed: "lakemark status" names the cure',
  unreadable_position: 'rows have a source position that cannot be read, so they are ordered by time and arrival',
  rule_not_applied:
    'rows were written without a rule in "tables" that names only the end of this table\'s name. If it is meant for them, give it the whole name or start it with "*."',
  partial_key_change:
    'rows got a new key without all their values, since unchanged TOAST and LOB values are not sent. "lakemark status" names the rows that lack them',
  key_not_in_row:
    'rows lack the columns of their message key, so they have no key. If it is their key, name its columns in primaryKey',
  key_changed:
    'rows have other key columns than earlier ones. "lakemark status" says whether the earlier rows still fit',
  hash_secret_changed:
    'rows are hashed with another secret than earlier ones, so equal values no longer have equal hashes. "lakemark status" names the cure',
  position_went_back:
    'changes sort before clearly older ones, as after a failover or a second snapshot, and so lose to them. "lakemark status" gives the "lakemark resync --since" that cures it',
  order_unknown:
    "rows of a compressed MySQL transaction have no order of the producer's, so arrival orders them, and only within a batch. Set provide.transaction.metadata in Debezium, or turn binlog_transaction_compression off",
  update_not_applied:
    'MongoDB updates changed part of a field and came without their document. That is harmless if it was deleted just after. Otherwise "lakemark status" names the cure',
  ddl_not_applied:
    'DDL changed rows at the source, and no change is sent for them. If the lake has such rows, "lakemark status" names it and the cure',
  delete_not_applied:
    'plain rows say that they were deleted, as changes from Airbyte, Fivetran or Stitch do, and stay in the state. "lakemark status" gives the deleteWhen that applies them',
  null_as_text:
    'rows of DMS\'s CSV have the cell NULL, which was stored as text. Set csvNull to NULL. "lakemark status" names the cure for these',
  null_in_quotes:
    'rows of CSV have csvNull in quotes, which was stored as text, and the first rows never have it without. Set csvQuotedNull to true if it is null, and else to false. "lakemark status" names the cure for these',
  encoding_assumed:
    'rows of CSV are not UTF-8, and were read as Windows-1252, which garbles any other encoding. Set encoding to the files\' own. "lakemark status" names the cure for these',
  unknown_producer:
    'plain rows look like change events that Lakemark does not read, so deletes are written as creates. Set deleteWhen, or inputFormat to plain if they are ordinary rows',
  folders_merged:
    'rows come from several folders of this name, and replace one another. Raise tableFolders to keep them apart, or set it to 1 if they are one table. "lakemark status" names the folders',
  rename_clash:
    'rows have two columns that renameColumns gives one name, so both keep their own. Give one another name',
  export_misnamed:
    "rows come from the export of a DynamoDB table of another name, so they do not meet that table's stream. Export under a prefix that ends in the table's name, or rename this table in the flag tables, and load the export again",
  order_mixed:
    'rows have numbers, times and text in one column of orderBy, and these sort apart. Name a column that holds one kind',
  order_shows_excluded:
    'rows have the value of an excluded column in _meta.position, since orderBy names it. If it must not be in the lake, order by another',
  route_unknown:
    'rows have a key but no before image, so one whose route has changed is still in its old table too. Name each table in routeTo, or add the columns that it reads to primaryKey',
  transform_lacked_columns:
    "updates left out a column that the transform read, so its columns kept their values. That is wrong if they depend on others too. Have it ask ('name' in row), and return only what it can",
  transform_copied_row:
    'updates that may lack columns were copied whole by the transform, so what it read of them is unknown. Have it return only the columns that it sets',
  transform_left_column:
    'partial updates did not get a column that the transform sets on other rows, so it kept its old value. Return null for it',
};

export interface Warning {
  readonly table: string;
  readonly code: WarningCode;
  readonly rows: number;
  readonly message: string;
}

/** What an ingest did. It holds no row values, so it is safe to log. */
export interface Summary {
  /** Events. Each was turned into rows, skipped or quarantined. */
  readonly read: number;
  readonly skipped: number;
  readonly quarantined: number;
  /** Rows. */
  readonly written: number;
  readonly alreadyPresent: number;
  readonly repaired: number;
  /** Rows by table, whether written now or already present. */
  readonly tables: Readonly<Record<string, number>>;
  readonly skippedByReason: Readonly<Partial<Record<SkipReason, number>>>;
  readonly quarantinedByCode: Readonly<Partial<Record<RefusalCode, number>>>;
  readonly warnings: readonly Warning[];
  /** Columns that a column rule names and that no row had. */
  readonly unmatchedColumns: readonly string[];
}

export class Tally<Name> extends Map<Name, number> {
  add(name: Name, count = 1): void {
    this.set(name, (this.get(name) ?? 0) + count);
  }

  get total(): number {
    return [...this.values()].reduce((sum, count) => sum + count, 0);
  }
}

/** The counters of one invocation or command. */
export class Report {
  read = 0;
  written = 0;
  alreadyPresent = 0;
  repaired = 0;
  oldestPublishTime = Infinity;
  readonly tables = new Tally<string>();
  readonly skipped = new Tally<SkipReason>();
  readonly quarantined = new Tally<RefusalCode>();
  /** The first reason given for each code. */
  readonly reasons = new Map<RefusalCode, string>();
  /** Whether any row had the column, for each column that a rule names. */
  readonly ruleColumns = new Map<string, boolean>();
  readonly #warnings = new Map<string, Tally<WarningCode>>();
  /** By table, the first producer that its rows looked like. */
  readonly #producers = new Map<string, string>();

  skip(reason: SkipReason, count = 1): void {
    this.read += count;
    this.skipped.add(reason, count);
  }

  /** For an event that was refused, and then turns out to be one that is not kept. */
  unquarantine(code: RefusalCode, reason: SkipReason): void {
    this.quarantined.add(code, -1);
    if (this.quarantined.get(code) === 0) this.quarantined.delete(code);
    this.skipped.add(reason);
  }

  warn(table: string, code: WarningCode, producer?: string): void {
    if (producer && !this.#producers.has(table)) this.#producers.set(table, producer);
    const tally = this.#warnings.get(table) ?? new Tally();
    this.#warnings.set(table, tally);
    tally.add(code);
  }

  summary(): Summary {
    return {
      read: this.read,
      skipped: this.skipped.total,
      quarantined: this.quarantined.total,
      written: this.written,
      alreadyPresent: this.alreadyPresent,
      repaired: this.repaired,
      tables: Object.fromEntries(this.tables),
      skippedByReason: Object.fromEntries(this.skipped),
      quarantinedByCode: Object.fromEntries(this.quarantined),
      warnings: [...this.#warnings].flatMap(([table, tally]) =>
        [...tally].map(([code, rows]) => ({ table, code, rows, message: this.#messageOf(table, code) })),
      ),
      unmatchedColumns: [...this.ruleColumns].filter(([, seen]) => !seen).map(([column]) => column),
    };
  }

  #messageOf(table: string, code: WarningCode): string {
    return (
      WARNINGS[code] + (code === 'unknown_producer' ? `. They look like those of ${this.#producers.get(table)}` : '')
    );
  }
}

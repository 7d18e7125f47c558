import type { RefusalCode, SkipReason } from '../../model/outcome.ts';

/** Rows that were written, but that deserve a look. */
export type WarningCode =
  'delete_without_key' | 'key_missing' | 'unreadable_position' | 'partial_key_change' | 'rule_not_applied';

const WARNINGS: Record<WarningCode, string> = {
  delete_without_key: 'deletes have no known key, so they remove nothing. Set primaryKey for this table',
  key_missing: 'rows lack a column of primaryKey, so they have no key. Check primaryKey for this table',
  unreadable_position: 'rows have a source position that cannot be read, so they are ordered by time and arrival',
  rule_not_applied:
    'rows were written without a rule in "tables" that names only the end of this table\'s name. If it is meant for them, give it the whole name or start it with "*."',
  partial_key_change: 'partial updates changed their key, and unchanged TOAST values cannot follow a row to a new key',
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

  skip(reason: SkipReason): void {
    this.read++;
    this.skipped.add(reason);
  }

  warn(table: string, code: WarningCode): void {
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
        [...tally].map(([code, rows]) => ({ table, code, rows, message: WARNINGS[code] })),
      ),
      unmatchedColumns: [...this.ruleColumns].filter(([, seen]) => !seen).map(([column]) => column),
    };
  }
}

// Rows of the state that are older than a flag, and would not be written so today.

import { addedColumns, includesColumn, isExcluded } from '../../flags/conflicts.ts';
import { compile } from '../../flags/expression.ts';
import { newNameOf } from '../../flags/renames.ts';
import type { TableFlags } from '../../flags/schema.ts';
import { OutputBudget, Values } from '../../ingest/transform/values.ts';
import type { JsonObject } from '../../json/object.ts';
import { type Json, textOf } from '../../json/text.ts';
import type { LakeTable } from '../../log/tables.ts';
import { commandLine, withYes } from '../../model/wording.ts';
import { reloadCure, SEND_AGAIN } from '../../state/doubts.ts';
import type { LogFacts } from '../../state/facts.ts';
import { memberOf, metaOf } from '../../state/keys.ts';
import type { TableLog } from '../../state/table-log.ts';
import { canonicalOf } from '../verify/values.ts';
import { liveRows, type Reading, rowsCounted } from './reading.ts';

interface Staleness {
  /** The flag that it tries, as `fingerprintsOf` names it. */
  readonly rule: string;
  /** Undefined if the row does not tell. */
  readonly isStale: (columns: JsonObject) => boolean | undefined;
  /** `rows` is their number, with its noun. */
  readonly warning: (rows: string, facts: LogFacts) => string;
}

export interface StaleFindings {
  readonly doubts: readonly string[];
  /** Whether the rows' values have said all that there is to say of a rule that is new, or has changed. */
  readonly covers: (rule: string, isNew: boolean) => boolean;
}

export class StaleRows {
  readonly #tried: readonly Staleness[];
  readonly #possible: readonly Staleness[];
  /** Those that some row of the log shows. Only the fold can tell whether that row still counts. */
  readonly #seen = new Set<Staleness>();
  /** Those of which some row does not tell. */
  readonly #unsure = new Set<Staleness>();

  constructor(log: TableLog, hasTransform: boolean) {
    const { table } = log;
    // The tables that are merged or routed into one may each have had other flags, and a transform may replace any value.
    const isMerged = table.sourceNames.length > 0;
    this.#tried = isMerged || hasTransform ? [] : [...misplaced(table), ...miscomputed(table)];
    this.#possible = isMerged ? [] : [...this.#tried, ...uncomputed(table)];
  }

  add(row: JsonObject, inSequence: boolean): void {
    const meta = metaOf(row);
    if (!inSequence || meta.string('op') === 'd' || meta.has('partial')) return;
    for (const each of this.#possible) {
      const isStale = this.#seen.has(each) || each.isStale(row);
      if (isStale !== false) (isStale ? this.#seen : this.#unsure).add(each);
    }
  }

  async findings(reading: Reading): Promise<StaleFindings> {
    const { facts } = reading;
    const rules = facts.rules();
    const counts = new Map([...this.#seen].map((each) => [each, 0]));
    for await (const { columns } of rules && counts.size > 0 ? liveRows(reading, rules) : []) {
      for (const [each, count] of counts) {
        const isStale = each.isStale(columns());
        if (isStale) counts.set(each, count + 1);
        if (isStale === undefined) this.#unsure.add(each);
      }
    }
    const { sampled } = reading.status;
    const isDecided = (each: Staleness, isNew: boolean): boolean =>
      !sampled && !this.#unsure.has(each) && (this.#tried.includes(each) || (isNew && this.#seen.has(each)));
    return {
      doubts: [...counts].flatMap(([{ warning }, count]) =>
        count > 0 ? warning(rowsCounted(reading, count), facts) : [],
      ),
      covers: (rule, isNew) =>
        this.#possible.some((each) => each.rule === rule && (!!counts.get(each) || isDecided(each, isNew))),
    };
  }
}

function uncomputed(table: LakeTable): Staleness[] {
  const { flags } = table;
  return Object.keys(flags.computedColumns)
    .filter((name) => !isExcluded(flags, name) && !flags.partialUpdates)
    .map((name) => ({
      rule: `computedColumns.${name}`,
      isStale: (columns) => memberOf(columns, name) === undefined,
      warning: (rows, facts) =>
        `In ${table.name}, the computed column ${name} is missing from ${rows} from before it was set. ${cureForColumn(table, facts, name)}`,
    }));
}

function miscomputed(table: LakeTable): Staleness[] {
  const { flags } = table;
  return Object.entries(flags.computedColumns).flatMap(([name, source]) => {
    const resultFor = !isHidden(flags, name) && onStoredRows(source, flags);
    if (!resultFor) return [];
    return {
      rule: `computedColumns.${name}`,
      isStale(row) {
        const [stored, result] = [memberOf(row, name), resultFor(row)];
        if (result === undefined) return undefined;
        // How a number is spelled may depend on what other expressions have read.
        return !!stored && stored !== result && canonicalOf(stored) !== canonicalOf(result);
      },
      warning: (rows, facts) =>
        `In ${table.name}, ${name} has the result of an earlier expression in ${rows}. ${cureForColumn(table, facts, name)}`,
    };
  });
}

function misplaced({ name, flags }: LakeTable): Staleness[] {
  const rules = [
    ['where', 'true', 'keep out'],
    ['routeTo', name, 'send elsewhere'],
  ] as const;
  return rules.flatMap(([rule, belongs, verb]) => {
    const resultFor = flags[rule] !== undefined && onStoredRows(flags[rule], flags);
    if (!resultFor) return [];
    return {
      rule,
      isStale(row) {
        const result = resultFor(row);
        return result === undefined ? undefined : textOf(result) !== belongs;
      },
      warning: (rows) => `In ${name}, ${rule} would ${verb} ${rows} from before it was set. ${reloadCure(name)}`,
    };
  });
}

/** Only an expression that reads nothing but columns which are stored as they came can be tried again on a stored row. */
function onStoredRows(source: string, flags: TableFlags): ((row: JsonObject) => Json | undefined) | undefined {
  const { columns: read, readsEvent, degree, evaluate } = compile(source);
  const added = addedColumns(flags);
  const isChanged = (column: string): boolean => isHidden(flags, column) || includesColumn(added, column);
  if (!read || readsEvent || degree > 1 || read.some((column) => isChanged(newNameOf(flags.renameColumns, column))))
    return undefined;
  return (row) => {
    const values = new Values('cel');
    try {
      const inputs = read.flatMap((column) => {
        const value = memberOf(row, newNameOf(flags.renameColumns, column));
        return value === undefined ? [] : [[column, values.read(value)] as const];
      });
      return values.write(evaluate({ row: new Map(inputs) }), new OutputBudget());
    } catch {
      return undefined;
    }
  };
}

/** In whole or in part. */
function isHidden(flags: TableFlags, column: string): boolean {
  const named = [...flags.excludeColumns, ...flags.hashColumns].map((path) => path.replace(/\..*/, ''));
  return isExcluded(flags, column) || includesColumn(named, column);
}

/** A row that comes again with another key does not replace its old self. */
export function cureForColumn({ name }: LakeTable, facts: LogFacts, column: string): string {
  if (includesColumn(facts.rules()?.key.columns ?? [], column)) return reloadCure(name);
  return `${SEND_AGAIN} To do that with an export, first run ${commandLine('resync', name, '--reload')}.`;
}

/** The flag takes its whole list, so no command for it can be given that keeps the rest. */
export function removalFrom(table: string): string {
  return `add it to excludeColumns, run ${withYes('redact', table)}, and take the rule off`;
}

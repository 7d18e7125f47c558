import { keyExcluded } from '../../flags/companions.ts';
import type { TableFlags } from '../../flags/schema.ts';
import { JsonObject } from '../../json/object.ts';
import { joinRepairs, NO_REPAIRS, type Repair } from '../../json/repairs.ts';
import { quote } from '../../json/text.ts';
import type { Change } from '../../model/change.ts';
import type { Message } from '../../model/message.ts';
import { type Refusal, refuse } from '../../model/outcome.ts';
import type { Identity, LogRow } from '../../model/row.ts';
import { changedAt } from '../../model/source.ts';
import { ColumnRules } from './column-rules.ts';
import { carriesValues, withoutFiller } from './deletes.ts';
import { splitIdentity } from './identity.ts';
import { formerKey, Keys, keyColumns, withKey } from './key.ts';
import { shadowing } from './shadow.ts';

/** The event that a change came in. */
export interface SourceEvent {
  readonly message: Message;
  readonly repairs: readonly Repair[];
}

/** Turns the changes to one table into its rows. */
export class RowMaker {
  readonly rules: ColumnRules | undefined;
  readonly #name: string;
  readonly #flags: TableFlags;
  readonly #keys: Keys;
  readonly #shadow: (row: LogRow) => LogRow;

  /** `name` is the table's as events give it. */
  constructor(name: string, flags: TableFlags, hashSecret: string | undefined) {
    this.rules = ColumnRules.of(flags, hashSecret);
    this.#name = name;
    this.#flags = flags;
    this.#keys = new Keys(flags.primaryKey);
    this.#shadow = shadowing(flags);
  }

  /** One row, or two for an update that changes its key. */
  make(sent: Change, identity: Identity, event: SourceEvent): LogRow[] | Refusal {
    const change = withoutFiller(sent);
    const source = this.#source(change);
    const key = this.#keys.of(change, source);
    const excluded = key && this.rules?.excludedFrom(key);
    if (excluded !== undefined) return refuse('excluded_key', `In the flags, ${keyExcluded(excluded)}`);

    const { sourceDatabase } = this.#flags;
    const bare = change.op === 'd' && !(key && carriesValues(change, key));
    const keyAlone = change.op === 'd' && (bare || !this.#flags.softDelete);
    const row: LogRow = {
      identity,
      op: change.op,
      columns: !key ? change.columns : keyAlone ? keyColumns(key) : withKey(change.columns, key),
      source,
      sourceTable:
        sourceDatabase !== undefined && lacks(change.source, 'db') ? `${sourceDatabase}.${this.#name}` : this.#name,
      changedAt: changedAt(source),
      key,
      before: change.before?.size ? change.before : undefined,
      partial: change.partial === true && !keyAlone,
      inherited: false,
      truncate: change.truncate === true,
      onlySetDelete: bare,
      shadowed: change.shadowed?.size ? change.shadowed : undefined,
      repairs: joinRepairs(event.repairs, change.repairs ?? NO_REPAIRS),
      schemaVersion: change.schemaVersion,
      message: event.message,
    };
    const former = row.op === 'u' && key && row.before && formerKey(key, row.before);
    return former ? splitKeyChange(row, former).map((each) => this.#finish(each, change)) : [this.#finish(row, change)];
  }

  #source({ source, snapshot }: Change): JsonObject {
    const { sourceTag, sourceDatabase } = this.#flags;
    let filled = source.with('snapshot', snapshot ? 'true' : 'false');
    if (sourceTag !== undefined && lacks(source, 'tag')) filled = filled.with('tag', quote(sourceTag));
    if (sourceDatabase !== undefined && lacks(source, 'db')) filled = filled.with('db', quote(sourceDatabase));
    return filled;
  }

  #finish(row: LogRow, change: Change): LogRow {
    return this.#shadow(this.rules?.apply(row, change.columns) ?? row);
  }
}

/** The new key has no earlier values to keep, so what a partial update left out can only come from its own image. */
function splitKeyChange(update: LogRow, former: JsonObject): LogRow[] {
  const [removal, creation] = splitIdentity(update.identity);
  const kept = (update.partial && update.before?.filter((_, value) => value !== 'null')) || JsonObject.EMPTY;
  const whole = { ...update, partial: false };
  return [
    {
      ...whole,
      identity: removal,
      op: 'd',
      columns: keyColumns(former),
      key: former,
      before: undefined,
      shadowed: undefined,
      onlySetDelete: true,
    },
    { ...whole, identity: creation, op: 'c', columns: kept.merge(update.columns) },
  ];
}

function lacks(source: JsonObject, field: string): boolean {
  const value = source.get(field);
  return value === undefined || value === 'null' || value === '""';
}

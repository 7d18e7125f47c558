// Of the rows that were published before a time, only those stay which gave the state at that time. They are the rows that a
// current table's index would keep, so with them and all later ones every key ends as it would have.
import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { JsonObject } from '../json/object.ts';
import { rowRenamer } from '../log/renames.ts';
import type { Op } from '../model/change.ts';
import { firstFrom } from '../model/collections.ts';
import { COLUMN } from '../model/columns.ts';
import { UsageError } from '../model/errors.ts';
import { tableOfKey } from '../model/paths.ts';
import { metaOf } from '../state/keys.ts';
import { Evidence } from '../state/rules.ts';
import type { Scope } from '../state/scope.ts';
import { stampOf, timeOf } from '../state/stamp.ts';
import { isTruncate, StepReader } from '../state/steps.ts';
import { foldLog, type TableLog } from '../state/table-log.ts';
import type { ObjectStore } from '../store/store.ts';
import { placeOfHalf } from './erase/lives.ts';
import type { Operator } from './rewrite/operator.ts';
import { type Rewritten, rewrite } from './rewrite/rewrite.ts';
import { removeFromTables } from './rewrite/tables.ts';

export interface Expiry {
  /** In the form of `flow_published_at`. */
  readonly before: string;
  /** Old rows without a key go too. Otherwise they stay, since a key that is set later would make them state. */
  readonly dropKeyless?: boolean | undefined;
  readonly scratch: ObjectStore;
}

export interface Expired extends Rewritten {
  /** Older rows that stay, since state needs them or since they have no key. */
  readonly keptRows: number;
  readonly keylessRows: number;
  /** Epoch milliseconds: the earliest time that `--as-of` takes afterwards. Undefined if no row goes. */
  readonly asOf: number | undefined;
}

export async function expire(operator: Operator, log: TableLog, options: Expiry): Promise<Expired> {
  const { before, dropKeyless } = options;
  const isOld = (row: JsonObject): boolean => (row.string(COLUMN.publishedAt) ?? '') < before;
  if (log.losses) throw new UsageError(`${log.losses} Until then nothing of it expires`);
  const { needed, removals, reader, asOf } = await findNeeded(log, options, isOld);

  const rename = rowRenamer(log.table.flags) ?? ((row: JsonObject) => row);
  const counts = { keptRows: 0, keylessRows: 0 };
  function stays(row: JsonObject): boolean {
    if (!isOld(row)) return true;
    const isNeeded = isTruncate(row) || needed.has(uuidOf(row)) || removals.has(placeOf(row, 'c', log));
    const isKeyless = !isNeeded && !reader?.idsOf(rename(row)).length;
    if (isNeeded) counts.keptRows++;
    if (isKeyless && !dropKeyless) counts.keylessRows++;
    return isNeeded || (isKeyless && !dropKeyless);
  }
  // A table without any object would no longer be listed.
  const newest = new Set(new Map(log.objects.map(({ key }) => [tableOfKey(key), key])).values());
  const done = await rewrite(operator, log, {
    command: 'expire',
    horizon: { before, asOf },
    edit: (rows) => rows.map((row) => (stays(row) ? row : undefined)),
    mayDelete: (key) => !newest.has(key),
    mendTables: (jobs, done) => removeFromTables(operator, jobs, done.removals, { isHistory: isOld }),
  });
  return { ...done, ...counts, asOf: done.rows > 0 ? asOf : undefined };
}

async function findNeeded(log: TableLog, { before, scratch }: Expiry, isOld: (row: JsonObject) => boolean) {
  const { name, flags } = log.table;
  const needed = new Texts();
  /** The places of the deletes that stay. One may be half of a move, which `erase` follows only with the other half. */
  const removals = new Texts();
  /** What the rows that stay would show of the table's rules. */
  const remaining = new Evidence(flags, log.resyncs);
  const ofScopes = new Map<Scope, string>();
  let asOf = 0;
  const { facts, fold, settled } = await foldLog(log, {
    scratch,
    notAfter: before,
    onRow(row) {
      if (isOld(row)) asOf = Math.max(asOf, timeOf(row));
      else removals.add(placeOf(row, 'd', log));
      if (!isOld(row) || isTruncate(row)) remaining.add(row);
      else ofScopes.set(remaining.scopeOf(metaOf(row).object('source')), uuidOf(row));
    },
  });
  let isInDoubt = (facts.reset?.loser.publishedAt ?? Infinity) < Date.parse(before);
  for await (const { state, kept } of settled) {
    isInDoubt ||= state.loss !== undefined;
    for (const row of kept()) {
      needed.add(uuidOf(row));
      removals.add(placeOf(row, 'd', log));
      remaining.add(row);
    }
  }
  if (isInDoubt) {
    throw new UsageError(
      `In ${name}, changes lost to clearly older ones, and expire would remove them for good. "lakemark status --exact" names the cure`,
    );
  }
  if (!isDeepStrictEqual(remaining.rules(), facts.rules())) {
    const { keys, lastUpdate, lastUntypedId } = facts.stored;
    const ranks = [...keys.map(({ rank }) => rank), lastUpdate.rank, lastUntypedId];
    for (const uuid of [...ranks.map((rank) => rank.slice(rank.lastIndexOf(' ') + 1)), ...ofScopes.values()])
      needed.add(uuid);
  }
  return { needed, removals, reader: fold && new StepReader(fold.rules), asOf };
}

function uuidOf(row: JsonObject): string {
  return metaOf(row).string('uuid') ?? '';
}

function placeOf(row: JsonObject, op: Op, { resyncs }: TableLog): string | undefined {
  return metaOf(row).string('op') === op ? placeOfHalf(row, stampOf(row, resyncs)) : undefined;
}

/** Eight bytes for each. Two that share a hash only keep a row that could have gone. */
class Texts {
  #hashes = new Float64Array(1024);
  #count = 0;
  #sorted: Float64Array | undefined;

  add(text: string | undefined): void {
    if (text === undefined) return;
    if (this.#count === this.#hashes.length) {
      const grown = new Float64Array(2 * this.#count);
      grown.set(this.#hashes);
      this.#hashes = grown;
    }
    this.#hashes[this.#count++] = numberOf(text);
  }

  /** Comes after the last `add`. */
  has(text: string | undefined): boolean {
    if (text === undefined || this.#count === 0) return false;
    this.#sorted ??= this.#hashes.subarray(0, this.#count).sort();
    const wanted = numberOf(text);
    return firstFrom(this.#sorted, wanted) === wanted;
  }
}

function numberOf(text: string): number {
  return Number.parseInt(hash('sha256', text).slice(0, 13), 16);
}

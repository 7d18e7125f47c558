// A `primaryKey` that is not unique loses rows, and leaves only this trace: the source makes a row under a key that is taken.
import { createHash } from 'node:crypto';
import { detach } from '../../json/cache.ts';
import type { JsonObject } from '../../json/object.ts';
import { POSITION_CLASS } from '../../model/position.ts';
import { commandLine, counted, flagCommand } from '../../model/wording.ts';
import { metaOf, type RowKeys, rowKeysFinder } from '../../state/keys.ts';
import { classOfRank, eraOf, type Rank, type Stamp, sharedPlaceOf, stampOf } from '../../state/stamp.ts';
import { isTruncate, userColumnsOf } from '../../state/steps.ts';
import type { TableLog } from '../../state/table-log.ts';

/** A key that is not unique shows among the first few. */
const WATCHED = { keys: 20_000, rowsOfKey: 4 };

interface Sighting {
  readonly kind: 'insert' | 'snapshot';
  readonly rank: Rank;
  /** Of the row's values. */
  readonly digest: string;
}

interface Watched {
  readonly sightings: Sighting[];
  /** Then it may be inserted again. */
  wasDeleted: boolean;
}

export class KeyClashes {
  readonly #log: TableLog;
  readonly #keysOf: ((row: JsonObject) => RowKeys | undefined) | undefined;
  readonly #keys = new Map<string, Watched>();
  #lastTruncate: Rank = '';

  constructor(log: TableLog) {
    const { primaryKey, allowRepeatedKeys } = log.table.flags;
    const columns = allowRepeatedKeys ? undefined : primaryKey;
    this.#log = log;
    this.#keysOf = columns && rowKeysFinder({ columns, formerNames: new Map() });
  }

  /** Rows with gaps between them may lack the delete between two inserts. */
  add(row: JsonObject, inSequence: boolean): void {
    if (!this.#keysOf || !inSequence) return;
    const stamp = stampOf(row, this.#log.resyncs);
    if (isTruncate(row) && stamp.rank > this.#lastTruncate) this.#lastTruncate = stamp.rank;
    const keys = this.#keysOf(row);
    if (!keys) return;
    if (keys.formerId !== undefined) this.#noteDelete(keys.formerId);
    if (metaOf(row).string('op') === 'd') this.#noteDelete(keys.id);
    const kind = kindOf(row, stamp);
    const known = kind && this.#watched(keys.id);
    if (!known || known.sightings.length === WATCHED.rowsOfKey) return;
    const digest = createHash('sha256').update(userColumnsOf(row).text).digest('base64');
    known.sightings.push({ kind, rank: detach(stamp.rank), digest });
  }

  warnings(): string[] {
    const { name, flags } = this.#log.table;
    const clashes = [...this.#keys.values()].filter(({ sightings, wasDeleted }) =>
      clash(sightings.filter(({ kind, rank }) => rank > this.#lastTruncate && !(wasDeleted && kind === 'insert'))),
    ).length;
    if (clashes === 0) return [];
    return [
      `In ${name}, the source made several rows under one ${flags.primaryKey?.join(', ')}, for at least ${counted(clashes, 'key')}, and only the last is kept. If that is not the table's key, run ${flagCommand(name, 'primaryKey=COLUMNS')}, or set allowRepeatedKeys if you chose it for that. If it is, deletes or truncates did not arrive: run ${commandLine('resync', name, '--reload')} and have the table sent again.`,
    ];
  }

  #noteDelete(id: string): void {
    const known = this.#watched(id);
    if (known) known.wasDeleted = true;
  }

  #watched(id: string): Watched | undefined {
    if (!this.#keys.has(id) && this.#keys.size < WATCHED.keys)
      this.#keys.set(detach(id), { sightings: [], wasDeleted: false });
    return this.#keys.get(id);
  }
}

function kindOf(row: JsonObject, { rank, server, isPerKey }: Stamp): Sighting['kind'] | undefined {
  const meta = metaOf(row);
  // DynamoDB's exports do not tell an insert from an update, and its keys are never in doubt.
  if (meta.string('op') !== 'c' || meta.has('before') || isPerKey) return undefined;
  const source = meta.object('source');
  const connector = source?.string('connector');
  if (classOfRank(rank) === POSITION_CLASS.snapshot) return connector && sharedPlaceOf(rank) ? 'snapshot' : undefined;
  // The rows of Debezium's incremental snapshots look like inserts, but have no LSN and no server.
  const isLogged = connector === undefined || server !== undefined || (source?.get('lsn') ?? 'null') !== 'null';
  return classOfRank(rank) === POSITION_CLASS.streamed && isLogged ? 'insert' : undefined;
}

/** A change that is sent again has the same place, and one snapshot shows each row once. */
function clash(sightings: readonly Sighting[]): boolean {
  return sightings.some((a) =>
    sightings.some((b) => {
      if (a.kind !== b.kind || a.digest === b.digest || eraOf(a.rank) !== eraOf(b.rank)) return false;
      const isOnePlace = sharedPlaceOf(a.rank) === sharedPlaceOf(b.rank);
      return a.kind === 'snapshot' ? isOnePlace : !isOnePlace;
    }),
  );
}

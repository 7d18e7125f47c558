// A `primaryKey` that is not unique loses rows, and leaves only this trace: the source makes a row under a key that is taken.
import { createHash } from 'node:crypto';
import { addedColumns, includesColumn, isExcluded } from '../../flags/conflicts.ts';
import { detach } from '../../json/cache.ts';
import type { JsonObject } from '../../json/object.ts';
import { commandLine, counted, flagCommand } from '../../model/wording.ts';
import { metaOf, type RowKeys, rowKeysFinder } from '../../state/keys.ts';
import { type Doubt, question } from '../../state/questions.ts';
import { eraOf, type Rank, type Stamp, sharedPlaceOf, stampOf } from '../../state/stamp.ts';
import { isTruncate, userColumnsOf } from '../../state/steps.ts';
import type { TableLog } from '../../state/table-log.ts';
import { type CreateKind, kindOfCreate } from '../creates.ts';

/** A key that is not unique shows among the first few. */
const WATCHED = { keys: 20_000, rowsOfKey: 4, deletesOfKey: 4 };

type Moment = Pick<Stamp, 'rank' | 'changedAt'>;

interface Sighting extends Moment {
  readonly kind: CreateKind;
  /** Of the row's values. */
  readonly digest: string;
}

interface Watched {
  readonly sightings: Sighting[];
  /** After each it may be inserted again. */
  readonly deletes: Moment[];
}

export class KeyClashes {
  readonly #log: TableLog;
  readonly #keysOf: ((row: JsonObject) => RowKeys | undefined) | undefined;
  /** A row that is read again under other flags has other values in the rest. */
  readonly #isAsSent: (column: string) => boolean;
  readonly #keys = new Map<string, Watched>();
  #lastTruncate: Rank = '';

  constructor(log: TableLog) {
    const { flags } = log.table;
    const { primaryKey, allowRepeatedKeys } = flags;
    const changed = [...flags.hashColumns, ...addedColumns(flags)];
    this.#isAsSent = (column) => !isExcluded(flags, column) && !includesColumn(changed, column);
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
    if (keys.formerId !== undefined) this.#noteDelete(keys.formerId, stamp);
    if (metaOf(row).string('op') === 'd') this.#noteDelete(keys.id, stamp);
    const kind = kindOfCreate(row, stamp);
    const known = kind && this.#watched(keys.id);
    if (!known || known.sightings.some(({ rank }) => rank === stamp.rank)) return;
    const digest = createHash('sha256').update(userColumnsOf(row).filter(this.#isAsSent).text).digest('base64');
    known.sightings.push({ kind, rank: detach(stamp.rank), changedAt: stamp.changedAt, digest });
    // The latest are kept, since a reload makes the earlier ones count for nothing.
    known.sightings.sort((a, b) => (a.rank < b.rank ? 1 : -1)).splice(WATCHED.rowsOfKey);
  }

  warnings(): Doubt[] {
    const { name, flags } = this.#log.table;
    const clashes = [...this.#keys.values()].flatMap(({ sightings, deletes }) => {
      const mayLackDeletes =
        deletes.length === WATCHED.deletesOfKey || (deletes.length > 0 && this.#log.rewrites.expired);
      const open = sightings.filter(
        ({ kind, rank }) => rank > this.#lastTruncate && !(mayLackDeletes && kind === 'insert'),
      );
      return clash(open, deletes) ? Math.max(...open.map(({ changedAt = 0 }) => changedAt)) : [];
    });
    if (clashes.length === 0) return [];
    const text = `In ${name}, the source made several rows under one ${flags.primaryKey?.join(', ')}, for at least ${counted(clashes.length, 'key')}, and only the last is kept. If that is not the table's key, run ${flagCommand(name, 'primaryKey=COLUMNS')}, or set allowRepeatedKeys if you chose it for that. If it is, deletes or truncates did not arrive: run ${commandLine('resync', name, '--reload')} and have the table sent again.`;
    return [
      question(
        ['clashes', name, flags.primaryKey, Math.max(...clashes)],
        text,
        'an incremental snapshot has sent those rows as inserts',
      ),
    ];
  }

  #noteDelete(id: string, { rank, changedAt }: Stamp): void {
    const known = this.#watched(id);
    if (known && known.deletes.length < WATCHED.deletesOfKey) known.deletes.push({ rank: detach(rank), changedAt });
  }

  #watched(id: string): Watched | undefined {
    if (!this.#keys.has(id) && this.#keys.size < WATCHED.keys)
      this.#keys.set(detach(id), { sightings: [], deletes: [] });
    return this.#keys.get(id);
  }
}

/** A change that is sent again has the same place, and one snapshot shows each row once. */
function clash(sightings: readonly Sighting[], deletes: readonly Moment[]): boolean {
  return sightings.some((a) =>
    sightings.some((b) => {
      if (a.kind !== b.kind || a.rank === b.rank || a.digest === b.digest || eraOf(a.rank) !== eraOf(b.rank))
        return false;
      const isOnePlace = sharedPlaceOf(a.rank) === sharedPlaceOf(b.rank);
      return a.kind === 'snapshot' ? isOnePlace : !isOnePlace && !deletes.some((each) => mayLieBetween(each, a, b));
    }),
  );
}

/** By position or by the clock, since a failover upsets the one, and a transaction may insert before it deletes. */
function mayLieBetween({ rank, changedAt = 0 }: Moment, a: Moment, b: Moment): boolean {
  const [first, second] = [a.changedAt ?? changedAt, b.changedAt ?? changedAt];
  return (
    rank > a.rank !== rank > b.rank || (changedAt >= Math.min(first, second) && changedAt <= Math.max(first, second))
  );
}

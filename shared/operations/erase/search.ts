// Finds the rows of the log that an erasure removes. It reads the log once for all keys, and once more for each move in
// the longest chain of them.
import { detach } from '../../json/cache.ts';
import type { JsonObject } from '../../json/object.ts';
import { type Erased, erasedOf } from '../../state/erasures.ts';
import { type RowKeys, rowKeysFinder } from '../../state/keys.ts';
import type { StateRules } from '../../state/rules.ts';
import { lacksProducer, stampOf } from '../../state/stamp.ts';
import { isTruncate } from '../../state/steps.ts';
import { eachRow, type TableLog } from '../../state/table-log.ts';
import { isLike } from './likeness.ts';
import { isMove, type Life, livesOf, placeOfHalf, type Trace, type Truncate, traceOf } from './lives.ts';

/** The id of a row that lacks the key. It has no other changes. */
export const NO_KEY = '';

export interface Wanted {
  /** Keys by their ids. The row that has each goes, or else the one that had it last. */
  readonly ids: readonly string[];
  /** Rows of the log. Each goes with all the other changes to that row. */
  readonly rows: readonly JsonObject[];
}

export interface Found {
  readonly rows: readonly Trace[];
  /** The keys that lose all their rows, each with the last publish time that this holds for. */
  readonly keys: ReadonlyMap<string, number>;
  /** The keys that lose some, and keep those of another row that has had the same key. */
  readonly sharedKeys: readonly string[];
  /** Those of them that lose their last row, each with `now`. */
  readonly reusedKeys: ReadonlyMap<string, number>;
  /** The keys under which a row was made again with other values, and both go. */
  readonly unlikeKeys: readonly string[];
  /** Those under which it stays, while the one before it goes. */
  readonly laterKeys: readonly string[];
  /** How many rows of the log stay that lack the key, and so cannot be told to be anyone's. */
  readonly keylessLeft: number;
}

/** A row that is published by `now` under a wanted key, and lands later, is of the erased row too. */
export async function search(
  log: TableLog,
  rules: StateRules | undefined,
  wanted: Wanted,
  now: number,
): Promise<Found> {
  const keysOf = rules ? rowKeysFinder(rules.key) : () => undefined;
  const named = new Set(wanted.ids);
  const traces = wanted.rows.map((row) => traceOf(row, keysOf(row) ?? { id: NO_KEY }, stampOf(row, log.resyncs)));
  const keyless = traces.filter(({ id }) => id === NO_KEY);
  const matched = new Map(traces.flatMap(({ uuid, id }) => (id === NO_KEY ? [] : [[uuid, id]])));

  const erased = named.size > 0 ? await erasedOf(log.store, log.table) : undefined;
  const graph = new Graph(log, keysOf);
  let chosen = new Set<Life>();
  for (const id of [...named, ...matched.values()]) graph.livesOf(id);
  while (await graph.readMissing()) chosen = choose(graph, named, matched, erased);

  const [keys, reusedKeys] = [new Map<string, number>(), new Map<string, number>()];
  const sharedKeys: string[] = [];
  for (const id of new Set([...named, ...[...chosen].map((life) => life.id)])) {
    const lives = graph.livesOf(id);
    const last = lives.at(-1);
    if (lives.some((life) => !chosen.has(life))) {
      sharedKeys.push(id);
      if (last && chosen.has(last)) reusedKeys.set(id, now);
    } else {
      // A key that the row has left may be another's by now.
      keys.set(id, !named.has(id) && last?.end && graph.hasMovedOn(last) ? last.end.publishedAt - 1 : now);
    }
  }
  const rows = [...new Set([...chosen].flatMap(({ traces }) => traces)), ...keyless];
  const keylessLeft = Math.max(0, graph.keyless - keyless.length);
  return { rows, keys, sharedKeys, reusedKeys, ...guessesIn(graph, chosen), keylessLeft };
}

/** After a delete, a truncate or a reload, no change says whether the next row under a key is the same person's. */
function guessesIn(graph: Graph, chosen: ReadonlySet<Life>): Pick<Found, 'unlikeKeys' | 'laterKeys'> {
  const [unlike, later] = [new Set<string>(), new Set<string>()];
  for (const life of chosen) {
    const next = graph.successor(life);
    const cells = next?.traces.find((trace) => trace.cells.length > 0)?.cells;
    const isUnlike = cells && life.traces.some((trace) => trace.cells.length > 0) && !isLike(cells, life.traces);
    if (next && !chosen.has(next)) later.add(life.id);
    else if (isUnlike) unlike.add(life.id);
  }
  return { unlikeKeys: [...unlike], laterKeys: [...later] };
}

function choose(
  graph: Graph,
  named: ReadonlySet<string>,
  matched: ReadonlyMap<string, string>,
  erased: Erased | undefined,
): Set<Life> {
  const chosen = new Set<Life>();
  for (const id of named) {
    const lives = graph.livesOf(id);
    // Once the row that had the key last is erased, the one before it must not take its place.
    const hadItLast = (life: Life): boolean =>
      life === lives.at(-1) && (life.end?.publishedAt ?? Infinity) > (erased?.lastOfReused(id) ?? -Infinity);
    // One that goes on in the next is chosen with that, or not at all.
    for (const life of lives)
      if (!graph.continuation(life) && (hadItLast(life) || !graph.hasMovedOn(life))) chosen.add(life);
  }
  for (const id of new Set(matched.values())) {
    for (const life of graph.livesOf(id)) if (life.traces.some(({ uuid }) => matched.has(uuid))) chosen.add(life);
  }
  // The loop also visits what it adds.
  for (const life of chosen) {
    const [earlier, later] = [graph.before(life), graph.after(life)];
    const lives = graph.livesOf(life.id);
    // A row that is deleted and created again, or reloaded, is the same row.
    const previous = earlier.length === 0 ? lives[lives.indexOf(life) - 1] : undefined;
    for (const other of [...earlier, ...later]) chosen.add(other);
    if (previous && !graph.hasMovedOn(previous)) chosen.add(previous);
    const next = graph.continuation(life);
    if (next) chosen.add(next);
  }
  return chosen;
}

/** The lives that have been read so far. Asking for one that has not notes it for the next reading. */
class Graph {
  /** Rows of the log that lack the key. */
  keyless = 0;
  readonly #log: TableLog;
  readonly #keysOf: (row: JsonObject) => RowKeys | undefined;
  readonly #lives = new Map<string, Life[]>();
  readonly #atPlace = new Map<string, Trace[]>();
  readonly #missing = { ids: new Set<string>(), places: new Set<string>() };

  constructor(log: TableLog, keysOf: (row: JsonObject) => RowKeys | undefined) {
    this.#log = log;
    this.#keysOf = keysOf;
  }

  livesOf(id: string): Life[] {
    if (!this.#lives.has(id)) this.#missing.ids.add(id);
    return this.#lives.get(id) ?? [];
  }

  /** The lives from which the row moved into this one. */
  before({ id, traces }: Life): Life[] {
    return traces.flatMap((trace) => {
      if (trace.id !== id || trace.op === 'd') return [];
      if (trace.op === 'u') return trace.formerId === undefined ? [] : this.#holding(trace.formerId, trace);
      const removals = this.#at(trace.place).filter((other) => isMove(other, trace));
      return removals.flatMap((removal) => this.#holding(removal.id, removal));
    });
  }

  after(life: Life): Life[] {
    return this.#movesOut(life).flatMap((trace) => this.#holding(trace.id, trace));
  }

  /** The next life under its key, unless a move shows it to be another row's. */
  successor(life: Life): Life | undefined {
    const lives = this.livesOf(life.id);
    const next = lives[lives.indexOf(life) + 1];
    return !next || this.hasMovedOn(life) || this.before(next).length > 0 ? undefined : next;
  }

  /** Its successor, if that is this row reloaded, or only deletes it again. */
  continuation(life: Life): Life | undefined {
    const next = this.successor(life);
    if (!next) return undefined;
    const deletesAgain = next.traces.every(({ op }) => op === 'd') && !this.hasMovedOn(next);
    return next.isReloaded || deletesAgain ? next : undefined;
  }

  hasMovedOn(life: Life): boolean {
    return this.#movesOut(life).length > 0;
  }

  /** Tells whether anything was missing. */
  async readMissing(): Promise<boolean> {
    const ids = new Map([...this.#missing.ids].map((id) => [id, [] as Trace[]]));
    const places = new Map([...this.#missing.places].map((place) => [place, [] as Trace[]]));
    if (ids.size + places.size === 0) return false;
    const truncates: Truncate[] = [];
    this.keyless = 0;
    await eachRow(this.#log, (row) => {
      const stamp = () => stampOf(row, this.#log.resyncs);
      if (isTruncate(row)) return void truncates.push({ rank: detach(stamp().rank), isReload: lacksProducer(row) });
      const keys = this.#keysOf(row);
      if (!keys) return void this.keyless++;
      const place = places.size > 0 ? placeOfHalf(row, stamp()) : undefined;
      const lists = [ids.get(keys.id), ids.get(keys.formerId ?? NO_KEY), places.get(place ?? '')].filter(
        (list) => !!list,
      );
      const trace = lists.length > 0 && traceOf(row, keys, stamp());
      if (trace) for (const list of lists) list.push(trace);
    });
    for (const [id, traces] of ids) this.#lives.set(id, livesOf(id, traces, truncates));
    for (const [place, traces] of places) this.#atPlace.set(place, traces);
    for (const set of Object.values(this.#missing)) set.clear();
    return true;
  }

  #movesOut({ end }: Life): Trace[] {
    if (!end) return [];
    return end.op === 'u' ? [end] : this.#at(end.place).filter((other) => isMove(end, other));
  }

  #at(place: string | undefined): Trace[] {
    if (place !== undefined && !this.#atPlace.has(place)) this.#missing.places.add(place);
    return this.#atPlace.get(place ?? '') ?? [];
  }

  #holding(id: string, { rank }: Trace): Life[] {
    return this.livesOf(id).filter(({ traces }) => traces.some((trace) => trace.rank === rank));
  }
}

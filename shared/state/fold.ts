// The definition of current state: what each row of the log does to which key. history.ts merges those steps.

import { detach } from '../json/cache.ts';
import { JsonObject, objectOf } from '../json/object.ts';
import { perShape, Shape } from '../json/shape.ts';
import { arrayOf, type Json, textOf } from '../json/text.ts';
import { COLUMN, isMetadataColumn, TAG_KEY } from '../model/columns.ts';
import { POSITION_CLASS, sortable } from '../model/position.ts';
import { SOURCE_FIELD } from '../model/source.ts';
import { type StateRules, TRANSACTION_FIELDS } from './facts.ts';
import { KeyHistory, type StateRow, type Step } from './history.ts';
import { formerKey, hasOwnValues, keyFinder, keyValue, memberOf, metaOf, spellingOf } from './keys.ts';
import { empties, type Scope, scopeFinder } from './scope.ts';
import {
  classOfRank,
  eraOf,
  hasOrder,
  higher,
  lacksOrder,
  type Rank,
  type Stamp,
  stampOf,
  tieOf,
  withoutOrder,
} from './stamp.ts';

export interface FoldOptions {
  /** In the form of `flow_published_at`; inclusive. */
  readonly notBefore?: string | undefined;
  /** In the form of `flow_published_at`; exclusive. */
  readonly notAfter?: string | undefined;
  /** Keys beyond so many are left out, for a check that must not outgrow its memory. */
  readonly maxKeys?: number;
}

export function isWithin(row: JsonObject, { notBefore, notAfter }: FoldOptions): boolean {
  const published = row.string(COLUMN.publishedAt) ?? '';
  return !(notBefore && published < notBefore) && !(notAfter && published >= notAfter);
}

/** The rows that could not be applied because they lack the key. */
export interface Keyless {
  deletes: number;
  others: number;
  example?: { readonly uuid: string; readonly columns: readonly string[] } | undefined;
}

export class Fold {
  readonly rules: StateRules;
  /** False once `maxKeys` has left a key out. */
  isWhole = true;
  readonly #options: FoldOptions;
  readonly #keyOf: (row: JsonObject) => JsonObject | undefined;
  readonly #scopeOf = scopeFinder();
  readonly #histories = new Map<string, KeyHistory>();
  readonly #truncates = new Map<Scope, Stamp>();
  /** By scope and era, with the highest rank among them, since a truncate may yet make them harmless. */
  readonly #keyless = new Map<Scope, Map<string, Keyless & { last: Rank }>>();
  /** Rows whose rank depends on other rows, as text, until all of those are known. */
  readonly #tied: [row: Json, stamp: Stamp][] = [];
  readonly #unplaced: [row: Json, stamp: Stamp][] = [];

  constructor(rules: StateRules, options: FoldOptions = {}) {
    this.rules = rules;
    this.#options = options;
    this.#keyOf = keyFinder(rules.key);
  }

  /** How many there have been, deleted or not. */
  get keys(): number {
    this.#applyWaiting();
    return this.#histories.size;
  }

  get keyless(): Keyless {
    this.#applyWaiting();
    const sum: Keyless = { deletes: 0, others: 0 };
    for (const [scope, byEra] of this.#keyless) {
      const truncates = this.#truncatesOf(scope);
      for (const { deletes, others, example, last } of byEra.values()) {
        if (truncates.some(({ rank }) => rank > last)) continue;
        sum.deletes += deletes;
        sum.others += others;
        sum.example ??= example;
      }
    }
    return sum;
  }

  /** Takes one row of the log. All come before the first result is asked for. */
  add(row: JsonObject): void {
    if (!isWithin(row, this.#options)) return;
    const stamp = stampOf(row, this.rules.resyncs);
    const { mixedTies } = this.rules;
    const tie = mixedTies ? tieOf(stamp.rank) : '';
    const mayBeMixed = mixedTies !== undefined && tie >= mixedTies.from && tie <= mixedTies.to;
    if (mayBeMixed && (hasOrder(stamp.rank) || lacksOrder(stamp.rank))) this.#tied.push([detach(row.text), stamp]);
    else this.#place(row, stamp);
  }

  /** One row for each key that was ever seen, in the order of the keys unless that is not wanted. */
  *rows({ sorted = true } = {}): Iterable<StateRow> {
    this.#applyWaiting();
    const last = new Map<Scope | undefined, Stamp | undefined>();
    for (const id of sorted ? [...this.#histories.keys()].sort() : this.#histories.keys()) {
      const history = this.#histories.get(id) as KeyHistory;
      const { scope } = history;
      if (!last.has(scope)) last.set(scope, this.#truncatesOf(scope).reduce<Stamp | undefined>(higher, undefined));
      yield history.settle(last.get(scope));
    }
  }

  #place(row: JsonObject, stamp: Stamp): void {
    const isAmongPlaced = (stamp.changedAt ?? -Infinity) >= (this.rules.unplacedFrom ?? Infinity);
    const waits =
      isAmongPlaced && classOfRank(stamp.rank) === POSITION_CLASS.unpositioned && !metaOf(row).has('truncate');
    if (waits) this.#unplaced.push([detach(row.text), stamp]);
    else this.#apply(row, stamp);
  }

  #applyWaiting(): void {
    for (const [text, stamp] of settleTies(this.#tied.splice(0))) this.#place(objectOf(text) as JsonObject, stamp);
    const anchored = this.#unplaced.splice(0).map(([text, stamp]) => {
      const row = objectOf(text) as JsonObject;
      const key = this.#keyOf(row);
      const [rank, formerRank] = [key, key && formerKeyOf(row, key)].map((each) => this.#anchored(row, each, stamp));
      return [row, { ...stamp, rank: rank as Rank }, formerRank] as const;
    });
    for (const [row, stamp, formerRank] of anchored) this.#apply(row, stamp, formerRank);
  }

  /** A row without a position follows the last change to its key that has one and is no later by the source's clock. */
  #anchored(row: JsonObject, key: JsonObject | undefined, { rank, changedAt = 0 }: Stamp): Rank {
    const steps = (key && this.#histories.get(idOf(key))?.steps) ?? [];
    const anchor = [...steps, ...this.#truncatesOf(this.#scopeOf(metaOf(row).object('source')))]
      .filter((each) => classOfRank(each.rank) === POSITION_CLASS.streamed && (each.changedAt ?? Infinity) <= changedAt)
      .reduce<Stamp | undefined>(higher, undefined);
    return anchor && eraOf(anchor.rank) === eraOf(rank) ? `${anchor.rank} ${rank}` : rank;
  }

  #truncatesOf(scope: Scope | undefined): Stamp[] {
    const byTag = this.rules.key.columns.includes(TAG_KEY);
    return [...this.#truncates].flatMap(([own, stamp]) =>
      scope && empties(own, scope, byTag, this.rules.assumedTable) ? stamp : [],
    );
  }

  /** `formerRank` is that of the delete of the old key, if the row changes its key. */
  #apply(row: JsonObject, stamp: Stamp, formerRank = stamp.rank): void {
    const { rank, changedAt, publishedAt, server } = stamp;
    const meta = metaOf(row);
    const source = meta.object('source');
    const scope = this.#scopeOf(source);
    if (meta.get('truncate') === 'true') {
      this.#truncates.set(scope, higher(this.#truncates.get(scope), stamp));
      return;
    }

    const op = meta.string('op');
    const columns = userColumnsOf(row);
    const key = this.#keyOf(row);
    if (!key) {
      const keyless = this.#keylessAt(scope, rank);
      keyless[op === 'd' ? 'deletes' : 'others']++;
      keyless.example ??= { uuid: meta.string('uuid') ?? '', columns: columns.names };
      return;
    }
    const step = (effect: Step['effect'], lacksValues = false): Step => {
      const id =
        effect === 'create' || effect === 'delete'
          ? TRANSACTION_FIELDS.map((name) => source?.get(name) ?? 'null').find((value) => value !== 'null')
          : undefined;
      return {
        rank,
        changedAt,
        publishedAt,
        server,
        effect,
        scope,
        transaction: id && detach(textOf(id)),
        lacksValues,
      };
    };
    const before = meta.object('before');

    if (op === 'd') {
      const own = hasOwnValues(row) ? columns.filter((_, value) => value !== 'null') : undefined;
      this.#historyOf(key)?.add(step('delete'), {
        columns: own ?? this.#keyIn(columns, key, before),
        image: before ?? own,
      });
      return;
    }

    const former = formerKeyOf(row, key);
    if (former) {
      const values = { columns: this.#keyIn(columns, former, before), image: before };
      this.#historyOf(former)?.add({ ...step('delete'), rank: formerRank }, values);
    }

    // A create with an earlier image stands for an update that changed its key.
    const wasUpdate = op === 'u' || before !== undefined;
    const isPartial = meta.get('partial') === 'true' || (wasUpdate && this.rules.partialUpdates);
    // Under a new key there is nothing to merge with but the row's own earlier image.
    const earlier =
      former && isPartial ? before?.filter((name, value) => value !== 'null' && !isMetadataColumn(name)) : undefined;
    const effect = op === 'c' || former ? 'create' : isPartial ? 'patch' : 'replace';
    const isUnsent = (name: string, value: Json): boolean => value === 'null' && this.#nullMeansUnchanged(name);
    const lacksValues = effect === 'create' && (isPartial || (wasUpdate && columns.filter(isUnsent).size > 0));
    const hasLasting = this.rules.nullMeansUnchanged.length > 0;
    const values = earlier?.merge(columns) ?? columns;
    this.#historyOf(key)?.add(step(effect, lacksValues), {
      columns: values,
      lasting: hasLasting
        ? values.filter((name, value) => value !== 'null' && this.#nullMeansUnchanged(name))
        : undefined,
      unapplied: source?.array(SOURCE_FIELD.unapplied)?.map(textOf),
    });
  }

  #keylessAt(scope: Scope, rank: Rank): Keyless {
    const byEra = this.#keyless.get(scope) ?? new Map<string, Keyless & { last: Rank }>();
    const keyless = byEra.get(eraOf(rank)) ?? { deletes: 0, others: 0, last: rank };
    this.#keyless.set(scope, byEra.set(eraOf(rank), keyless));
    if (rank > keyless.last) keyless.last = rank;
    return keyless;
  }

  #nullMeansUnchanged(column: string): boolean {
    return this.rules.nullMeansUnchanged.some((name) => name === '*' || name === column.toLowerCase());
  }

  /** The row's own key columns, as it spells them, with the values of the earlier image where `key` came from that. */
  #keyIn(columns: JsonObject, key: JsonObject, before: JsonObject | undefined): JsonObject {
    const { formerNames } = this.rules.key;
    const names = [...key.names, ...formerNames.values()].map((column) => spellingOf(columns.shape, column));
    let own = columns.filter((name) => names.includes(name));
    for (const [column, value] of key.members()) {
      const earlier = memberOf(before, column);
      if (earlier !== undefined && keyValue(earlier) === keyValue(value))
        own = own.with(spellingOf(own.shape, column), earlier);
    }
    return own;
  }

  #historyOf(key: JsonObject): KeyHistory | undefined {
    const id = idOf(key);
    let history = this.#histories.get(id);
    if (!history && this.#histories.size >= (this.#options.maxKeys ?? Infinity)) {
      this.isWhole = false;
    } else if (!history) {
      history = new KeyHistory();
      this.#histories.set(detach(id), history);
    }
    return history;
  }
}

/**
 * Release 1's rows have nothing but their row number and arrival to compare by, so a tie that has one is settled as it
 * was then. A row that has also come with its producer's order does not count as one.
 */
function settleTies(rows: readonly [Json, Stamp][]): [Json, Stamp][] {
  const nameOf = (rank: Rank): string => tieOf(rank) + rank.slice(rank.lastIndexOf(' '));
  const ordered = new Set(rows.flatMap(([, { rank }]) => (hasOrder(rank) ? nameOf(rank) : [])));
  const kept = rows.filter(([, { rank }]) => hasOrder(rank) || !ordered.has(nameOf(rank)));
  const mixed = new Set(kept.flatMap(([, { rank }]) => (hasOrder(rank) ? [] : tieOf(rank))));
  return kept.map(([text, stamp]) => {
    const dropsOrder = hasOrder(stamp.rank) && mixed.has(tieOf(stamp.rank));
    return [text, dropsOrder ? { ...stamp, rank: withoutOrder(stamp.rank) } : stamp];
  });
}

/** A row that was written while the key was unknown may still hold a change of key. */
function formerKeyOf(row: JsonObject, key: JsonObject): JsonObject | undefined {
  const meta = metaOf(row);
  const before = meta.string('op') === 'u' ? meta.object('before') : undefined;
  return before && formerKey(key, before);
}

const userPlaces = perShape((names) => {
  const places = [...names.keys()].filter((at) => !isMetadataColumn(names[at] as string));
  return { places, shape: Shape.of(places.map((at) => names[at] as string)) };
});

function userColumnsOf(row: JsonObject): JsonObject {
  const { places, shape } = userPlaces(row);
  return new JsonObject(
    shape,
    places.map((at) => row.values[at] as Json),
  );
}

/** Text that tells keys apart and sorts them as a reader expects, 9 before 10. */
function idOf({ values }: JsonObject): string {
  const texts = values.map((value) => (value === 'null' ? '' : textOf(value)));
  const order = texts.join(' ').replace(/\d+/g, (digits) => `0${sortable(digits)}`);
  return `${order}\0${arrayOf(values.map(keyValue))}`;
}

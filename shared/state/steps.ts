// The definition of current state, first part: what each row of the log does to which key.
import { JsonObject } from '../json/object.ts';
import { perShape, Shape } from '../json/shape.ts';
import { type Json, textOf } from '../json/text.ts';
import { isMetadataColumn } from '../model/columns.ts';
import { filterMarkOf, SOURCE_FIELD } from '../model/source.ts';
import { deleteMarkOf } from './delete-marks.ts';
import type { Step } from './history.ts';
import { formerKey, hasOwnValues, idOf, keyFinder, keyValue, memberOf, metaOf, spellingOf } from './keys.ts';
import { type StateRules, TRANSACTION_FIELDS } from './rules.ts';
import { scopeFinder } from './scope.ts';
import { stampOf } from './stamp.ts';
import type { Truncate } from './truncates.ts';

export function isTruncate(row: JsonObject): boolean {
  return metaOf(row).get('truncate') === 'true';
}

/** Whether the row is itself the state of a key that has no other row, in a table without truncates. */
export function standsAlone(row: JsonObject): boolean {
  const meta = metaOf(row);
  return meta.get('op') === '"c"' && !meta.has('before') && !meta.has('partial') && !deleteMarkOf(row);
}

export class StepReader {
  readonly #rules: StateRules;
  readonly #keyOf: (row: JsonObject) => JsonObject | undefined;
  readonly #scopeOf: ReturnType<typeof scopeFinder>;

  constructor(rules: StateRules) {
    this.#rules = rules;
    this.#keyOf = keyFinder(rules.key);
    this.#scopeOf = scopeFinder(rules.isRenamed);
  }

  /** Where a row stands, which is all there is to a truncate. */
  placeOf(row: JsonObject): Truncate {
    return { ...stampOf(row, this.#rules.resyncs), scope: this.#scopeOf(metaOf(row).object('source')) };
  }

  /** The keys that a row changes: none if it lacks the key, and two if it changes that. */
  idsOf(row: JsonObject): string[] {
    const key = this.#keyOf(row);
    const former = key && formerKeyOf(row, key);
    return key ? (former ? [idOf(key), idOf(former)] : [idOf(key)]) : [];
  }

  /** What a row does to one of its `idsOf`. */
  stepOf(row: JsonObject, id: string): Step {
    const meta = metaOf(row);
    const op = meta.string('op');
    const before = meta.object('before');
    const key = op === 'd' || before ? this.#keyOf(row) : undefined;
    const former = key && formerKeyOf(row, key);
    const columns = userColumnsOf(row);

    if (key && op === 'd') {
      const own = hasOwnValues(row) ? columns.filter((_, value) => value !== 'null') : undefined;
      return this.#step(row, 'delete', own ?? this.#keyIn(columns, key, before), before ?? own);
    }
    if (former && idOf(former) === id) return this.#step(row, 'delete', this.#keyIn(columns, former, before), before);

    // A create with an earlier image stands for an update that changed its key.
    const wasUpdate = op === 'u' || before !== undefined;
    const isPartial = meta.get('partial') === 'true' || (wasUpdate && this.#rules.partialUpdates);
    // Under a new key there is nothing to merge with but the row's own earlier image.
    const earlier =
      former && isPartial ? before?.filter((name, value) => value !== 'null' && !isMetadataColumn(name)) : undefined;
    const effect = op === 'c' || former ? 'create' : isPartial ? 'patch' : 'replace';
    const isUnsent = (name: string, value: Json): boolean => value === 'null' && this.#nullMeansUnchanged(name);
    const lacksValues = effect === 'create' && (isPartial || (wasUpdate && columns.filter(isUnsent).size > 0));
    return this.#step(row, effect, earlier?.merge(columns) ?? columns, undefined, lacksValues);
  }

  #step(
    row: JsonObject,
    effect: Step['effect'],
    columns: JsonObject,
    image: JsonObject | undefined,
    lacksValues = false,
  ): Step {
    const { rank, changedAt, publishedAt, server, isCommitTime } = stampOf(row, this.#rules.resyncs);
    const source = metaOf(row).object('source');
    const isWrite = effect !== 'delete';
    const id =
      effect === 'create' || !isWrite
        ? TRANSACTION_FIELDS.map((name) => source?.get(name) ?? 'null').find((value) => value !== 'null')
        : undefined;
    const hasLasting = isWrite && this.#rules.nullMeansUnchanged.length > 0;
    return {
      rank,
      changedAt,
      publishedAt,
      server,
      isCommitTime,
      row,
      effect,
      scope: this.#scopeOf(source),
      transaction: id && textOf(id),
      lacksValues,
      mark: filterMarkOf(source),
      columns,
      image: id ? image : undefined,
      lasting: hasLasting
        ? columns.filter((name, value) => value !== 'null' && this.#nullMeansUnchanged(name))
        : undefined,
      unapplied: isWrite ? source?.array(SOURCE_FIELD.unapplied)?.map(textOf) : undefined,
    };
  }

  #nullMeansUnchanged(column: string): boolean {
    return this.#rules.nullMeansUnchanged.some((name) => name === '*' || name === column.toLowerCase());
  }

  /** The row's own key columns, as it spells them, with the values of the earlier image where `key` came from that. */
  #keyIn(columns: JsonObject, key: JsonObject, before: JsonObject | undefined): JsonObject {
    const { formerNames } = this.#rules.key;
    const names = [...key.names, ...formerNames.values()].map((column) => spellingOf(columns.shape, column));
    let own = columns.filter((name) => names.includes(name));
    for (const [column, value] of key.members()) {
      const earlier = memberOf(before, column);
      if (earlier !== undefined && keyValue(earlier) === keyValue(value))
        own = own.with(spellingOf(own.shape, column), earlier);
    }
    return own;
  }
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

export function userColumnsOf(row: JsonObject): JsonObject {
  const { places, shape } = userPlaces(row);
  return new JsonObject(
    shape,
    places.map((at) => row.values[at] as Json),
  );
}

import { JsonObject } from '../../json/object.ts';
import { Shape, sameNames } from '../../json/shape.ts';
import type { Json } from '../../json/text.ts';
import type { Change } from '../../model/change.ts';
import { TAG_KEY } from '../../model/columns.ts';
import { SOURCE_FIELD } from '../../model/source.ts';
import { spellingOf } from '../../state/keys.ts';

/** Finds the keys of one table's rows: by `primaryKey`, else by what each event says. It never guesses. */
export class Keys {
  readonly #primaryKey: readonly string[] | undefined;
  #wanted: readonly string[] = [];
  #columns: Shape | undefined;
  #shape = Shape.of([]);

  constructor(primaryKey: readonly string[] | undefined) {
    this.#primaryKey = primaryKey;
  }

  /** The key's columns in name order. Undefined when none is named, one is absent, or all are null. */
  of(change: Change, source: JsonObject): JsonObject | undefined {
    const wanted = this.#primaryKey ?? change.keyColumns;
    if (!wanted || change.truncate) return undefined;
    const shape = this.#shapeFor(wanted, change.columns.shape);
    const values: Json[] = [];
    for (const name of shape.names) {
      const value =
        name === TAG_KEY
          ? source.get('tag')
          : (change.columns.get(name) ?? change.messageKey?.get(name) ?? unchanged(change, name));
      if (value === undefined) return undefined;
      values.push(value);
    }
    // MongoDB allows one document whose `_id` is null.
    const isKnown =
      values.some((value) => value !== 'null') || (shape.indexOf('_id') >= 0 && source.has(SOURCE_FIELD.idType));
    return isKnown ? new JsonObject(shape, values) : undefined;
  }

  /** The key's names as the row spells them, which may differ in case from the flag. */
  #shapeFor(wanted: readonly string[], columns: Shape): Shape {
    if (columns !== this.#columns || !sameNames(wanted, this.#wanted)) {
      const names = [...new Set(wanted.map((name) => spellingOf(columns, name)))].sort();
      if (!sameNames(names, this.#shape.names)) this.#shape = Shape.of(names);
      this.#wanted = wanted;
      this.#columns = columns;
    }
    return this.#shape;
  }
}

/** The part of a key that is made of columns. */
export function withoutTag(key: JsonObject): JsonObject {
  return key.without(TAG_KEY);
}

/** The columns, with those of the key that only the message key or the earlier image held. */
export function withKey(columns: JsonObject, key: JsonObject): JsonObject {
  const whole = key.names.every((name) => columns.has(name) || name === TAG_KEY);
  return whole ? columns : withoutTag(key).merge(columns);
}

function unchanged(change: Change, name: string): Json | undefined {
  return change.partial ? change.before?.get(name) : undefined;
}

import { OPEN_BRACE, OPEN_BRACKET, QUOTE } from './ascii.ts';
import { OWN_LIMITS, Scanner } from './scanner.ts';
import { Shape } from './shape.ts';
import { integerOf, type Json, textOf } from './text.ts';

export type Member = readonly [name: string, value: Json];

/**
 * An immutable JSON object whose values are spans of the input or newly made text. Names are data here, never
 * properties, so `__proto__` is a name like any other.
 */
export class JsonObject {
  static readonly EMPTY: JsonObject = new JsonObject(Shape.of([]), []);

  readonly shape: Shape;
  readonly values: readonly Json[];
  #text: Json | undefined;
  #body: string | undefined;
  #children: (JsonObject | undefined)[] | undefined;

  /** `text` and `children` spare work that the scanner has already done; they must agree with the values. */
  constructor(shape: Shape, values: readonly Json[], text?: Json, children?: (JsonObject | undefined)[]) {
    this.shape = shape;
    this.values = values;
    this.#text = text;
    this.#children = children;
  }

  /** Members without a value are left out. Of two with one name the last is kept. */
  static from(members: Iterable<readonly [string, Json | undefined]>): JsonObject {
    const byName = new Map<string, Json>();
    for (const [name, value] of members) if (value !== undefined) byName.set(name, value);
    return new JsonObject(Shape.of([...byName.keys()]), [...byName.values()]);
  }

  get names(): readonly string[] {
    return this.shape.names;
  }

  get size(): number {
    return this.values.length;
  }

  get text(): Json {
    this.#text ??= `{${this.body}}`;
    return this.#text;
  }

  /** The text between the braces. */
  get body(): string {
    this.#body ??= this.#text?.slice(1, -1) ?? this.#joined();
    return this.#body;
  }

  members(): Member[] {
    return this.names.map((name, at) => [name, this.values[at] as Json]);
  }

  has(name: string): boolean {
    return this.shape.indexOf(name) >= 0;
  }

  get(name: string): Json | undefined {
    const at = this.shape.indexOf(name);
    return at < 0 ? undefined : this.values[at];
  }

  /** The member, if it is an object. */
  object(name: string): JsonObject | undefined {
    const at = this.shape.indexOf(name);
    if (at < 0) return undefined;
    this.#children ??= [];
    this.#children[at] ??= objectOf(this.values[at] as Json);
    return this.#children[at];
  }

  /** The member's elements, if it is an array. */
  array(name: string): Json[] | undefined {
    const value = this.get(name);
    return value === undefined ? undefined : elementsOf(value);
  }

  /** What the member says, if it is a string. */
  string(name: string): string | undefined {
    const value = this.get(name);
    return value?.charCodeAt(0) === QUOTE ? textOf(value) : undefined;
  }

  /** The member as a JavaScript number, if it is a whole one that a double holds exactly. For metadata, not columns. */
  integer(name: string): number | undefined {
    const value = this.get(name);
    return value === undefined ? undefined : integerOf(value);
  }

  /** Replaces the member in place, or appends it. */
  with(name: string, value: Json): JsonObject {
    const at = this.shape.indexOf(name);
    if (at < 0) {
      const shape = this.shape.toggled(name);
      return JsonObject.#withBody(shape, [...this.values, value], this.body + shape.labels[this.size] + value);
    }
    if (this.values[at] === value) return this;
    const values = this.values.slice();
    values[at] = value;
    return JsonObject.#withBody(this.shape, values, this.#spliced(at, this.shape.labels[at] + value));
  }

  without(name: string): JsonObject {
    const at = this.shape.indexOf(name);
    if (at < 0) return this;
    const values = at === 0 ? this.values.slice(1) : this.values.toSpliced(at, 1);
    const body = this.#spliced(at, '');
    return JsonObject.#withBody(this.shape.toggled(name), values, at === 0 ? body?.slice(1) : body);
  }

  /** The members of both. Where they share a name, the other's value takes this one's place. */
  merge(other: JsonObject): JsonObject {
    return this.size === 0 ? other : JsonObject.from([...this.members(), ...other.members()]);
  }

  /** Returns this very object when every member stays. */
  filter(keep: (name: string, value: Json) => boolean): JsonObject {
    return this.map((name, value) => (keep(name, value) ? value : undefined));
  }

  /** Rewrites values, and drops those that become undefined. Returns this very object when nothing changes. */
  map(rewrite: (name: string, value: Json) => Json | undefined): JsonObject {
    let values: (Json | undefined)[] | undefined;
    for (let at = 0; at < this.size; at++) {
      const value = rewrite(this.names[at] as string, this.values[at] as Json);
      if (value === this.values[at]) continue;
      values ??= this.values.slice();
      values[at] = value;
    }
    if (!values) return this;
    const kept = values.filter((value) => value !== undefined);
    if (kept.length === this.size) return new JsonObject(this.shape, kept);
    return new JsonObject(Shape.of(this.names.filter((_, at) => values[at] !== undefined)), kept);
  }

  static #withBody(shape: Shape, values: readonly Json[], body: string | undefined): JsonObject {
    const object = new JsonObject(shape, values);
    object.#body = body;
    return object;
  }

  #joined(): string {
    const { labels } = this.shape;
    let body = '';
    for (let at = 0; at < labels.length; at++) body += (labels[at] as string) + this.values[at];
    return body;
  }

  /** The body with other text in the place of one member: two spans of the input, not one for each member. */
  #spliced(member: number, replacement: string): string | undefined {
    const { labels } = this.shape;
    let start = 0;
    let end = 0;
    let length = 1;
    for (let at = 0; at < labels.length; at++) {
      if (at === member) start = length;
      length += (labels[at] as string).length + (this.values[at] as Json).length;
      if (at === member) end = length;
    }
    // The lengths fail to add up when a name was spelled with needless escapes.
    if (this.#text?.length !== length + 1) return undefined;
    return this.#text.slice(1, start) + replacement + this.#text.slice(end, -1);
  }
}

/** The members of a value that is known to be valid, if it is an object. */
export function objectOf(value: Json): JsonObject | undefined {
  return value.charCodeAt(0) === OPEN_BRACE ? new Scanner(value, OWN_LIMITS, JsonObject).object(1) : undefined;
}

/** The elements of a value that is known to be valid, if it is an array. */
export function elementsOf(value: Json): Json[] | undefined {
  return value.charCodeAt(0) === OPEN_BRACKET ? new Scanner(value, OWN_LIMITS, JsonObject).elements(1) : undefined;
}

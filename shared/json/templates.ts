// The fast path of the scanner. Events of one table differ only in their values, so once a layout has been seen often
// it is compiled to a regular expression, which validates and splits such an event in one pass of machine code.
//
// A template matches only text that the scanner would accept unchanged: no white space, no repeated key, no surrogate
// escape and no number that could need a repair. Anything else falls through to the scanner, which alone defines what
// is valid. No pattern here can match one text in two ways, so a failure costs linear time.
import { JsonObject } from './object.ts';
import type { Shape } from './shape.ts';
import type { Json } from './text.ts';

const PLAIN = String.raw`[^"\\\0-\x1f]*`;
const STRING = String.raw`"${PLAIN}(?:\\(?:["\\/bfnrt]|u(?![dD][89a-fA-F])[\da-fA-F]{4})${PLAIN})*"`;
const SCALAR = String.raw`${STRING}|-?(?:0|[1-9]\d{0,18})(?:\.\d{1,19})?|null|true|false`;
const SCALARS = String.raw`\[(?:(?:${SCALAR})(?:,(?:${SCALAR}))*)?\]|null`;

/** Compiling takes about as long as scanning this many events. */
const SCANS_BEFORE_COMPILING = 64;
/** Once all places are taken, a layout asks for one only this often. */
const SCANS_BEFORE_ASKING = 1024;
/** Enough for the creates, updates and deletes of a table or two. Each one that fails costs a little. */
const TRIED = 6;
/** While the templates keep failing, as they do when many tables are mixed, only one event in this many is tried. */
const PROBED = 64;
const MAX_CREDIT = 64;
/** V8 does not optimise a longer pattern. */
const MAX_PATTERN_LENGTH = 20_000;
/** Keeps the expression's backtracking stack small. */
const MAX_TEXT_LENGTH = 65_536;

/**
 * An object in a template. Each value is a capture group, followed by those of its own members. Leaving out the groups
 * that nothing reads saves only 3% of an ingest.
 */
interface Captures {
  readonly shape: Shape;
  readonly groups: readonly number[];
  readonly children: readonly (Captures | undefined)[] | undefined;
}

interface Template {
  readonly pattern: RegExp;
  readonly layout: Captures;
  /** Grows with each match, and fades each time another template asks for a place. */
  uses: number;
}

export class Templates {
  readonly #templates: Template[] = [];
  /** Rises with each match and falls with each miss. Below zero, the misses have cost more than the matches saved. */
  #credit = MAX_CREDIT;
  readonly #scans = new WeakMap<Shape, number>();

  match(text: string): JsonObject | undefined {
    if (text.length > MAX_TEXT_LENGTH) return undefined;
    if (this.#credit < 0 && this.#credit % PROBED !== 0) {
      this.#credit--;
      return undefined;
    }
    for (const template of this.#templates) {
      const groups = template.pattern.exec(text);
      if (!groups) continue;
      template.uses += this.#credit < 0 ? PROBED : 1;
      this.#credit = Math.min(MAX_CREDIT, Math.max(0, this.#credit) + 1);
      return objectFrom(template.layout, groups, groups[1] as Json);
    }
    this.#credit = Math.max(-1, this.#credit - 1);
    return undefined;
  }

  /** Takes note of an event that no template matched. */
  learn(text: string, object: JsonObject): void {
    const scans = (this.#scans.get(object.shape) ?? 0) + 1;
    this.#scans.set(object.shape, scans);
    const every = this.#templates.length < TRIED ? SCANS_BEFORE_COMPILING : SCANS_BEFORE_ASKING;
    if (scans % every !== 0 || text.length > MAX_TEXT_LENGTH || !this.#makeRoom()) return;
    const template = compile(object);
    if (template?.pattern.test(text)) this.#templates.push(template);
    // Events of this shape are not regular, so trying again soon would be a waste.
    else this.#scans.set(object.shape, 1 - 100 * SCANS_BEFORE_COMPILING);
  }

  /** Only a template that has fallen out of use gives way, or a stream of many tables would compile without end. */
  #makeRoom(): boolean {
    this.#templates.sort((a, b) => b.uses - a.uses);
    for (const template of this.#templates) template.uses = Math.floor(template.uses * 0.75);
    if (this.#templates[TRIED - 1]?.uses === 0) this.#templates.pop();
    return this.#templates.length < TRIED;
  }
}

function compile(sample: JsonObject): Template | undefined {
  let source = '';
  let lastGroup = 1;

  function layoutOf(object: JsonObject): Captures {
    const groups: number[] = [];
    source += String.raw`\{`;
    const children = object.members().map(([name, value], at) => {
      groups.push(++lastGroup);
      source += `${(object.shape.labels[at] as string).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}(`;
      const child = object.object(name);
      const layout = child && layoutOf(child);
      source += `${child ? '' : value.startsWith('[') ? SCALARS : SCALAR})`;
      return layout;
    });
    source += String.raw`\}`;
    return { shape: object.shape, groups, children: children.some(Boolean) ? children : undefined };
  }

  const layout = layoutOf(sample);
  if (source.length > MAX_PATTERN_LENGTH) return undefined;
  return { pattern: new RegExp(String.raw`^(${source})\r?\n?$`), layout, uses: SCANS_BEFORE_COMPILING };
}

function objectFrom({ shape, groups, children }: Captures, matched: RegExpExecArray, text: Json): JsonObject {
  const values = new Array<Json>(groups.length);
  const objects = children && new Array<JsonObject | undefined>(groups.length);
  for (let at = 0; at < groups.length; at++) {
    const value = matched[groups[at] as number] as Json;
    const child = children?.[at];
    values[at] = value;
    if (objects && child) objects[at] = objectFrom(child, matched, value);
  }
  return new JsonObject(shape, values, text, objects);
}

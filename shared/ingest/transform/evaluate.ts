import { EvaluationError } from '@marcbachmann/cel-js';
import { TWIN } from '../../flags/cel.ts';
import type { Expression, MetaField } from '../../flags/expression.ts';
import { newNameOf } from '../../flags/renames.ts';
import type { TableFlags } from '../../flags/schema.ts';
import type { JsonObject } from '../../json/object.ts';
import type { Change } from '../../model/change.ts';
import type { Message } from '../../model/message.ts';
import { memberOf } from '../../state/keys.ts';
import type { Image } from './images.ts';
import { Values } from './values.ts';

/** So many steps take some milliseconds, and need no watching. */
const HARMLESS_STEPS = 1e8;

/** The library's messages for these name types only. The others may quote a value, and reasons are logged. */
const OF_TYPES = /^(?:no_such_overload|no_matching_overload|invalid_(?:condition|logical|comprehension))/;

/** One change, and where it came from. */
export interface Subject {
  readonly change: Change;
  readonly message: Message;
  /** The name that the table has in the lake, unless a route gives another. */
  readonly table: string;
  readonly flags: TableFlags;
  /** Runs work that may take too long, and throws if it does. */
  readonly withinLimit: <T>(work: () => T) => T;
}

/** An expression has no result. Either it needs a `column` that the event does not tell, or it has failed. */
export class NoResult extends Error {
  readonly column: string | undefined;

  constructor(message: string, column?: string) {
    super(message);
    this.column = column;
  }
}

/** Evaluates expressions for one change. */
export class Evaluator {
  readonly values = new Values('cel');
  readonly #subject: Subject;
  readonly #row: LazyMap;
  readonly #variables: Record<'row' | 'before' | 'meta', unknown>;
  #image: Image | undefined;

  constructor(subject: Subject) {
    this.#subject = subject;
    this.#row = new LazyMap((name) => this.#column(name));
    this.#variables = { row: this.#row, before: undefined, meta: undefined };
  }

  /** Returns a `NoResult`, and does not throw one. */
  evaluate(expression: Expression, image: Image): unknown {
    const { columns, degree, evaluate, source } = expression;
    const variables = this.#variables;
    if (!columns && image.mayHave) return new NoResult('needs the whole row', '*');
    this.#image = image;
    variables.row = columns ? this.#row : this.values.readObject(image.columns);
    if (expression.readsEvent && !variables.meta) this.#bindEvent();
    try {
      const { message, withinLimit } = this.#subject;
      const isHarmless = degree === 1 || (source.length + sizeOf(image, message)) ** degree < HARMLESS_STEPS;
      return isHarmless ? evaluate(variables) : withinLimit(() => evaluate(variables));
    } catch (error) {
      return error instanceof NoResult ? error : new NoResult(causeOf(error, source));
    }
  }

  /** CEL's `&&` and `||` pass over an error on one side if the other decides, so throwing here is all that they need. */
  #column(name: string): unknown {
    const { columns, mayHave } = this.#image as Image;
    const value = columns.get(name) ?? memberOf(columns, newNameOf(this.#subject.flags.renameColumns, name));
    if (value !== undefined) return this.values.read(value);
    if (mayHave?.(newNameOf(this.#subject.flags.renameColumns, name))) throw new NoResult('needs a column', name);
    return undefined;
  }

  #bindEvent(): void {
    const { change } = this.#subject;
    const { before, columns } = change;
    const earlier = before && change.beforeIsDiff ? columns.merge(before) : before;
    this.#variables.before = earlier ? this.values.readObject(earlier) : null;
    this.#variables.meta = new Map(Object.entries(metaOf(this.#subject, (object) => this.values.readObject(object))));
  }
}

/** What expressions call `meta`, and a transform its context. */
export function metaOf<T>({ change, message, table }: Subject, read: (object: JsonObject) => T) {
  return {
    op: change.op,
    source: read(change.source.with('snapshot', String(change.snapshot))),
    properties: read(message.properties),
    table,
    transport: message.origin.transport,
    origin: message.origin.label,
    publishTime: new Date(message.publishTime),
  } satisfies Record<MetaField, unknown>;
}

/** Reads only the columns that are asked for. The library knows a map by its constructor. */
class LazyMap extends Map<string, unknown> {
  override readonly get: (name: string) => unknown;

  constructor(get: (name: string) => unknown) {
    super();
    this.get = get;
  }
}
LazyMap.prototype.constructor = Map;

function sizeOf({ columns }: Image, { data, properties }: Message): number {
  return Math.max(columns.text.length, data.length) + properties.text.length;
}

function causeOf(error: unknown, source: string): string {
  if (!(error instanceof EvaluationError)) {
    return error instanceof TooSlow ? error.message : 'a function was given a value that it cannot take';
  }
  const { code, node, summary } = error;
  const part = node ? source.slice(node.start, node.end) : source;
  if (code === 'no_such_key') return `this event has no ${part}. Check its spelling, or test it with has() first`;
  if (!OF_TYPES.test(code)) return `${code.replaceAll('_', ' ')} in ${part}`;
  const hint = summary.includes('null') ? 'Test for null first' : 'Convert with int(), double() or string()';
  return `${summary.replace(new RegExp(`(?<=['.])${TWIN}`), '')}, in ${part}. ${hint}`;
}

/** What `withinLimit` throws. */
export class TooSlow extends Error {}

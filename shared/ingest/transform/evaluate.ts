import { TEXT_AGAINST_VALUE, TWIN } from '../../flags/cel.ts';
import { ANY_COLUMN, type Expression, type MetaField } from '../../flags/expression.ts';
import { celLibrary } from '../../flags/libraries.cjs';
import { newNameOf } from '../../flags/renames.ts';
import type { TableFlags } from '../../flags/schema.ts';
import { JsonObject } from '../../json/object.ts';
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
}

/** An expression has no result. Either it needs a `column` that the event does not tell, or it has failed. */
export class NoResult {
  readonly message: string;
  readonly column: string | undefined;

  constructor(message: string, column?: string) {
    this.message = message;
    this.column = column;
  }
}
// The library passes on only an `Error`. A real one takes a stack trace, which costs more than the rest of an event.
Object.setPrototypeOf(NoResult.prototype, Error.prototype);

/** Evaluates a batch's expressions, for one change after another. */
export class Evaluator {
  /** Of the change that was evaluated last. */
  values = new Values('cel');
  readonly #withinLimit: <T>(work: () => T) => T;
  readonly #row = new LazyMap((name) => this.#column(name));
  readonly #variables: Record<'row' | 'before' | 'meta', unknown> = {
    row: undefined,
    before: undefined,
    meta: undefined,
  };
  #subject: Subject | undefined;
  #image: Image | undefined;

  /** `withinLimit` runs work that may take too long, and throws `TooSlow` if it does. */
  constructor(withinLimit: <T>(work: () => T) => T) {
    this.#withinLimit = withinLimit;
  }

  /** Returns a `NoResult`, and does not throw one. */
  evaluate(subject: Subject, expression: Expression, image: Image): unknown {
    const { columns, degree, evaluate, source } = expression;
    const variables = this.#variables;
    if (!columns && image.mayHave) return new NoResult('needs the whole row', '*');
    const empty =
      subject.change.lacksNull &&
      subject.flags.csvNull === undefined &&
      emptyAmong(expression.nullable, subject, image);
    if (empty) {
      return new NoResult(
        `it ${expression.nullable.includes(ANY_COLUMN) ? 'may test' : 'tests'} ${empty} for null, and CSV has an empty cell there. If that means null, set csvNull to "". If not, set it to the cell that does`,
      );
    }
    if (subject !== this.#subject) {
      this.#subject = subject;
      this.values = new Values('cel');
      variables.meta = undefined;
    }
    this.#image = image;
    variables.row = columns ? this.#row : this.values.readObject(image.columns);
    if (expression.readsEvent && !variables.meta) this.#bindEvent(subject);
    try {
      const isHarmless = degree === 1 || (source.length + sizeOf(image, subject.message)) ** degree < HARMLESS_STEPS;
      return isHarmless ? evaluate(variables) : this.#withinLimit(() => evaluate(variables));
    } catch (error) {
      return error instanceof NoResult ? error : new NoResult(causeOf(error, source));
    }
  }

  /** CEL's `&&` and `||` pass over an error on one side if the other decides, so throwing here is all that they need. */
  #column(name: string): unknown {
    const { columns, mayHave } = this.#image as Image;
    const sent = columns.get(name);
    if (sent !== undefined) return this.values.read(sent);
    const renamed = newNameOf((this.#subject as Subject).flags.renameColumns, name);
    const value = memberOf(columns, renamed);
    if (value === undefined && mayHave?.(renamed)) throw new NoResult('needs a column', name);
    return value && this.values.read(value);
  }

  #bindEvent(subject: Subject): void {
    const { before, beforeIsDiff, columns } = subject.change;
    const earlier = before && beforeIsDiff ? columns.merge(before) : before;
    const aliases = Object.entries(subject.flags.renameColumns).map(
      ([old, name]) => [old, earlier?.get(name)] as const,
    );
    this.#variables.before = earlier ? this.values.readObject(JsonObject.from(aliases).merge(earlier)) : null;
    this.#variables.meta = new Map(Object.entries(metaOf(subject, (object) => this.values.readObject(object))));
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

function emptyAmong(names: readonly string[], { flags }: Subject, { columns }: Image): string | undefined {
  const tested = names.includes(ANY_COLUMN) ? columns.names : names;
  return tested.find((name) => memberOf(columns, newNameOf(flags.renameColumns, name)) === '""');
}

function sizeOf({ columns }: Image, { data, properties }: Message): number {
  return Math.max(columns.text.length, data.length) + properties.text.length;
}

const CONVERT = 'Convert with int(), double(), bool() or string()';

function causeOf(error: unknown, source: string): string {
  if (!(error instanceof celLibrary().EvaluationError)) {
    return error instanceof TooSlow ? error.message : 'a function was given a value that it cannot take';
  }
  const { code, node, summary } = error;
  const part = node ? source.slice(node.start, node.end) : source;
  if (code === 'no_such_key')
    return `this event has no ${part}. Check its spelling, test it with has() first, or set renameColumns if the source has renamed it`;
  if (code === TEXT_AGAINST_VALUE)
    return `${part} compares text with a number or a boolean, and they are never equal. ${CONVERT}`;
  if (!OF_TYPES.test(code)) return `${code.replaceAll('_', ' ')} in ${part}`;
  const hint = summary.includes('null') ? 'Test for null first' : CONVERT;
  return `${summary.replace(new RegExp(`(?<=['.])${TWIN}`), '')}, in ${part}. ${hint}`;
}

/** What `withinLimit` throws. */
export class TooSlow extends Error {}

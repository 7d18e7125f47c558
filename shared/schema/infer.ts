import { MAX_DIGITS } from '../json/repairs.ts';
import { type Json, type JsonKind, kindOf } from '../json/text.ts';
import { type Exact, exactOf, longOf, SHORT_INTEGER, survivesDouble } from './numbers.ts';
import type { ValueType } from './schema.ts';

/** Leaves room on both sides of the point for later values: 20 digits before it and 18 after. */
const USUAL_SCALE = 18;
/** People and `numeric` columns seldom write this many digits after a point; printed floats usually have them. */
const FLOAT_DIGITS = 15;

/** What the values of a new column have been so far, from which its type is chosen. */
export class TypeInference {
  #kind: JsonKind = 'null';
  #hasPoint = false;
  #looksFloat = false;
  #allLong = true;
  #allDouble = true;
  #wholeDigits = 0;
  #scale = 0;

  /** No further value could change the type. */
  get isSettled(): boolean {
    return this.#kind === 'object' || this.#kind === 'array';
  }

  /** The first value that is not null sets the kind, but any object or array overrides it: its column holds all. */
  observe(value: Json): void {
    const kind = kindOf(value);
    if (this.#kind === 'null' || kind === 'object' || kind === 'array') this.#kind = kind;
    if (kind === 'number') this.#observeNumber(value);
  }

  type(nested: 'variant' | 'json'): ValueType {
    if (this.#kind === 'number') return this.#numberType();
    return this.#kind === 'string' || this.#kind === 'boolean' ? this.#kind : nested;
  }

  #observeNumber(text: Json): void {
    if (text.length <= FLOAT_DIGITS && SHORT_INTEGER.test(text)) {
      this.#wholeDigits = Math.max(this.#wholeDigits, text.length);
      return;
    }
    const { digits, exponent } = exactOf(text) as Exact;
    this.#hasPoint ||= /[.e]/i.test(text);
    this.#looksFloat ||= /e/i.test(text) || (exponent < 0 && digits.length >= FLOAT_DIGITS);
    this.#allLong &&= longOf(text) !== undefined;
    this.#allDouble &&= survivesDouble(text);
    this.#wholeDigits = Math.max(this.#wholeDigits, digits.length + exponent);
    this.#scale = Math.max(this.#scale, -exponent);
  }

  #numberType(): ValueType {
    if (!this.#hasPoint) return this.#allLong ? 'long' : `decimal(${MAX_DIGITS},0)`;
    const room = MAX_DIGITS - this.#wholeDigits;
    if ((this.#looksFloat && this.#allDouble) || this.#scale > room) return 'double';
    return `decimal(${MAX_DIGITS},${Math.max(this.#scale, Math.min(USUAL_SCALE, room))})`;
  }
}

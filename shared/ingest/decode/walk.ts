import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  CR,
  isBlank,
  LF,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  SPACE,
  TAB,
} from '../../json/ascii.ts';
import { JSON_LIMITS } from '../../json/scanner.ts';
import { LIMITS } from '../../model/limits.ts';

/**
 * Why a walk stopped. At `end` the brackets have closed. At a `boundary` they have not, but the layout says that
 * something new starts here. `more` is the end of the bytes given.
 */
export type Stop = 'end' | 'boundary' | 'more';

const BOM_START = 0xef;
const MID_LINE = -1;
const MAY_END = [LF, CR, QUOTE, BACKSLASH, CLOSE_BRACE];

const IS_PLAIN = Uint8Array.from({ length: 256 }, (_, byte) =>
  ' \t\r\n"\\{}[],:'.includes(String.fromCharCode(byte)) ? 0 : 1,
);

/**
 * Finds where one JSON value ends, even a damaged one, by its quotes, brackets and indentation. Whether it is valid
 * is for the scanner to say. It can go on in the next chunk, so that a value of any size can be passed over.
 */
export class Walk {
  at: number;
  /** Just after the last byte of the value so far. */
  end: number;
  /** Line feeds passed. */
  lines = 0;
  /** The indentation of the line, when the walk has stopped at that line's first character. */
  margin = MID_LINE;
  /** Once true, the brackets mean nothing and only a boundary ends the value. */
  broken: boolean;

  readonly #indent: number;
  readonly #inArray: boolean;
  /** The open brackets, as deep as a valid event goes. Deeper ones are only counted. */
  readonly #open: number[] = [];
  #depth = 0;
  #last = 0;
  #inString = false;
  #escaped = false;
  #blanks = MID_LINE;
  /** Whether the first line ends as that of a pretty-printed value does. */
  #spansLines: boolean | undefined;

  constructor(bytes: Buffer, start: number, indent: number, inArray: boolean) {
    this.at = start;
    this.end = start;
    this.broken = !inArray && !isOpener(bytes[start] as number);
    this.#indent = indent;
    this.#inArray = inArray;
  }

  get closed(): boolean {
    return this.#depth === 0 && !this.broken;
  }

  /** Walks up to `limit`. `final` says that no more bytes will follow these. */
  run(bytes: Buffer, limit: number, final: boolean): Stop {
    this.margin = MID_LINE;
    for (; this.at < limit; this.at++) {
      const byte = bytes[this.at] as number;
      if (byte === SPACE || byte === TAB) {
        this.#escaped = false;
        if (this.#blanks !== MID_LINE) this.#blanks++;
        continue;
      }
      if (byte === LF || byte === CR) {
        if (this.closed) return 'end';
        if (this.#endsAtLineBreak()) return 'boundary';
        if (byte === LF) this.lines++;
        continue;
      }
      if (this.#blanks !== MID_LINE && this.#startsAnew(byte)) return 'boundary';
      if (this.closed && !this.#inString) {
        if (this.#inArray && (byte === COMMA || byte === CLOSE_BRACKET)) return 'end';
        if (isCloser(this.#last) || this.#last === COMMA) {
          if (isOpener(byte) || byte === BOM_START) return 'end';
          // One comma may follow a value. Anything else shows that it closed too early, and is not the whole row.
          this.broken = byte !== COMMA || this.#last === COMMA;
          this.#last = byte;
          if (!this.broken) continue;
        }
      }
      if (byte === OPEN_BRACE && this.#last === CLOSE_BRACE && this.#mayBeJoined()) {
        if (this.at + 2 >= bytes.length && !final) return 'more';
        // Valid JSON never holds }{" and then a letter, not even inside a string.
        if (/^"\w/.test(bytes.toString('latin1', this.at + 1, this.at + 3))) {
          this.broken = true;
          return 'boundary';
        }
      }
      this.#take(byte);
      if (IS_PLAIN[byte]) this.at = lastPlain(bytes, this.at, limit);
      this.end = this.at + 1;
    }
    return 'more';
  }

  /** Moves to the last of these bytes if none before it can end the value, which a native search tells far sooner. */
  leap(bytes: Buffer): void {
    const counting = !this.#inString && !this.broken;
    if (counting || this.#escaped || this.#blanks !== MID_LINE || this.#last === CLOSE_BRACE) return;
    if (this.at >= bytes.length || isBlank(bytes.at(-1)) || MAY_END.some((byte) => bytes.includes(byte, this.at)))
      return;
    this.at = bytes.length - 1;
  }

  #take(byte: number): void {
    this.#last = byte;
    if (this.#inString) {
      this.#inString = this.#escaped || byte !== QUOTE;
      this.#escaped = !this.#escaped && byte === BACKSLASH;
    } else if (byte === QUOTE) {
      this.#inString = true;
    } else if (isOpener(byte)) {
      if (this.#depth++ < JSON_LIMITS.nesting) this.#open.push(byte);
      // No event is this deep, and a broken value can be leapt over.
      this.broken ||= this.#depth > LIMITS.eventBytes;
    } else if (isCloser(byte) && --this.#depth < JSON_LIMITS.nesting) {
      if (this.#open.pop() !== (byte === CLOSE_BRACE ? OPEN_BRACE : OPEN_BRACKET)) this.broken = true;
    }
  }

  #endsAtLineBreak(): boolean {
    this.#spansLines ??= !this.#inString && (isOpener(this.#last) || this.#last === COMMA || this.#last === COLON);
    this.broken ||= this.#inString;
    this.#inString = false;
    this.#escaped = false;
    this.#blanks = 0;
    return this.broken && !this.#spansLines;
  }

  /** Judges a line by its first character. The inner lines of a pretty-printed value must never pass for events. */
  #startsAnew(byte: number): boolean {
    const blanks = this.#blanks;
    this.#blanks = MID_LINE;
    const valueMayFollow =
      this.#last === COLON || (this.#inList() && (this.#last === COMMA || this.#last === OPEN_BRACKET));
    if (isOpener(byte) && !valueMayFollow) this.broken = true;
    const level = blanks === this.#indent && (byte === QUOTE || byte === COMMA || isCloser(byte));
    if (this.#spansLines && (blanks > this.#indent || level)) return false;
    this.margin = blanks;
    return true;
  }

  /** In a list, objects that touch have more likely lost a comma than started a new event. */
  #mayBeJoined(): boolean {
    return this.broken || this.#inString || !this.#inList();
  }

  #inList(): boolean {
    return this.#open.at(-1) === OPEN_BRACKET;
  }
}

function lastPlain(bytes: Buffer, from: number, limit: number): number {
  let at = from + 1;
  while (at < limit && IS_PLAIN[bytes[at] as number]) at++;
  return at - 1;
}

function isOpener(byte: number): boolean {
  return byte === OPEN_BRACE || byte === OPEN_BRACKET;
}

function isCloser(byte: number): boolean {
  return byte === CLOSE_BRACE || byte === CLOSE_BRACKET;
}

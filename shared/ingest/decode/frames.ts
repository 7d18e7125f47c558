import {
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COMMA,
  CR,
  hasMagic,
  isBlank,
  LF,
  OPEN_BRACE,
  OPEN_BRACKET,
} from '../../json/ascii.ts';
import { LIMITS } from '../../model/limits.ts';
import { type Message, partOf } from '../../model/message.ts';
import { type Decoded, type Refusal, type Rejection, refuse, reject } from '../../model/outcome.ts';
import { type Allowance, type Costed, EVENT_TOO_LARGE } from './allowance.ts';
import { UTF8_BOM, utf8Of } from './encoding.ts';
import { decodeEvent, decodeIfJson } from './event.ts';
import { Walk } from './walk.ts';
import { atLine, HANDOVER, LARGE_EVENT, type Reader, type Window } from './window.ts';

const UNCLOSED_ARRAY = refuse(
  'invalid_json',
  'An array is never closed, so its last events may be missing. Check that the input is whole',
);

const ARRAY_STATES = ['none', 'open', 'damaged'] as const;

type WalkEnd = Pick<Walk, 'at' | 'end' | 'lines' | 'margin'>;

/**
 * Splits JSON into events: lines, joined or pretty-printed objects, and the elements of top-level arrays. Every
 * decision waits for the bytes that it needs, so none depends on how they were cut into chunks.
 */
export class JsonReader implements Reader {
  readonly #window: Window;
  readonly #container: Message;
  readonly #allowance: Allowance | undefined;
  #batch: (Decoded & { readonly line?: number })[] = [];
  #batchBytes = 0;
  #count = 0;
  #line = 1;
  /** The blanks before the cursor, or -1 if something else stands before it on its line. */
  #margin = 0;
  #indent = 0;
  /** An array in which a damaged element was refused is not refused again for lacking its end. */
  #array: (typeof ARRAY_STATES)[number] = 'none';
  /** An event over the limit, whose end is still being sought. */
  #oversized: Walk | undefined;
  // Two places in the stream up to which a search has already failed. Not to search there again keeps the work linear.
  #lineTriedUntil = 0;
  #walkFailedUntil = 0;

  constructor(window: Window, container: Message, allowance?: Allowance) {
    this.#window = window;
    this.#container = container;
    this.#allowance = allowance;
  }

  read(): Decoded[] {
    this.#batch = [];
    this.#batchBytes = 0;
    while (this.#batch.length < HANDOVER.events && this.#batchBytes < HANDOVER.bytes && this.#step());
    return this.#batch;
  }

  refuseRest(why: Refusal): Rejection {
    return reject('object', partOf(this.#container, this.#count++, ''), {
      ...why,
      message: atLine(this.#line, why.message),
    });
  }

  save(): readonly number[] | undefined {
    if (this.#oversized) return undefined;
    const array = ARRAY_STATES.indexOf(this.#array);
    return [this.#count, this.#line, this.#margin, this.#indent, array, this.#lineTriedUntil, this.#walkFailedUntil];
  }

  restore(state: readonly number[]): boolean {
    if (state.length !== this.save()?.length) return false;
    const [count = 0, line = 1, margin = 0, indent = 0, array = 0, lineTriedUntil = 0, walkFailedUntil = 0] = state;
    [this.#count, this.#line, this.#margin, this.#indent] = [count, line, margin, indent];
    [this.#lineTriedUntil, this.#walkFailedUntil] = [lineTriedUntil, walkFailedUntil];
    this.#array = ARRAY_STATES[array] ?? 'none';
    return true;
  }

  /** Reads one thing, and tells whether it could. */
  #step(): boolean {
    if (this.#oversized) return this.#passOversized(this.#oversized);
    this.#skipBlanks();
    const { bytes, at, ended, cutShort } = this.#window;
    const byte = bytes[at];
    if (byte === OPEN_BRACE) return this.#wholeLine() ?? this.#value();
    if (byte === undefined) {
      if (ended && !cutShort) this.#abandonArray();
      return false;
    }
    if (byte === OPEN_BRACKET && (this.#array === 'none' || this.#margin === 0))
      return this.#openArray() ?? this.#value();
    if (this.#array !== 'none' && (byte === COMMA || byte === CLOSE_BRACKET)) {
      if (byte === CLOSE_BRACKET) this.#array = 'none';
      return this.#punctuation();
    }
    // Files that were joined end to end keep their byte-order marks.
    if (byte !== UTF8_BOM.charCodeAt(0)) return this.#value();
    if (at + UTF8_BOM.length > bytes.length && !ended) return false;
    if (!hasMagic(bytes, UTF8_BOM, at)) return this.#value();
    this.#window.at += UTF8_BOM.length;
    return true;
  }

  #skipBlanks(): void {
    const { bytes } = this.#window;
    let { at } = this.#window;
    for (; at < bytes.length && isBlank(bytes[at]); at++) {
      if (bytes[at] === LF) this.#line++;
      if (bytes[at] === LF || bytes[at] === CR) this.#margin = 0;
      else if (this.#margin >= 0) this.#margin++;
    }
    if (this.#margin >= 0) this.#indent = this.#margin;
    this.#window.at = at;
  }

  #punctuation(): true {
    this.#window.at++;
    this.#margin = -1;
    return true;
  }

  /** The usual case, in which no byte is looked at here: the line is one object. Undefined if it is not. */
  #wholeLine(): boolean | undefined {
    const { bytes, at, offset, ended } = this.#window;
    if (this.#margin < 0 || offset + at < this.#lineTriedUntil) return undefined;
    const lineFeed = bytes.indexOf(LF, at);
    const lineEnd = lineFeed < 0 ? bytes.length : lineFeed;
    const fits = lineEnd - at <= LIMITS.eventBytes;
    if (fits && lineFeed < 0 && !ended) return false;
    this.#lineTriedUntil = offset + Math.min(lineEnd, at + LIMITS.eventBytes);

    const end = bytes[lineEnd - 1] === CR ? lineEnd - 1 : lineEnd;
    const text = fits && bytes[end - 1] === CLOSE_BRACE ? utf8Of(bytes, at, end) : undefined;
    const decoded = text && decodeIfJson(partOf(this.#container, this.#count, text), this.#allowance);
    if (!decoded) return undefined;
    this.#add(decoded);
    this.#window.at = end;
    this.#margin = -1;
    return true;
  }

  /** Only an array of objects is a list of events. Undefined for anything else that starts with a bracket. */
  #openArray(): boolean | undefined {
    const { bytes, at, ended } = this.#window;
    let next = at + 1;
    while (isBlank(bytes[next]) && next - at < LIMITS.eventBytes) next++;
    if (next === bytes.length && !ended) return false;
    if (bytes[next] !== OPEN_BRACE && bytes[next] !== CLOSE_BRACKET) return undefined;
    this.#abandonArray();
    this.#array = 'open';
    return this.#punctuation();
  }

  #abandonArray(): void {
    if (this.#array === 'open') this.#add([reject('event', partOf(this.#container, this.#count, '['), UNCLOSED_ARRAY)]);
    this.#array = 'none';
  }

  /**
   * A line that is cut short looks like the start of a longer value. So the walk goes on past a boundary, and if the
   * value then never closes, it is taken to have ended at that boundary.
   */
  #value(): boolean {
    const { bytes, at, offset, ended, cutShort } = this.#window;
    const walk = new Walk(bytes, at, this.#indent, this.#array !== 'none');
    const limit = Math.min(bytes.length, at + LIMITS.eventBytes + 1);
    let boundary: WalkEnd | undefined;
    let stop = walk.run(bytes, limit, ended);
    for (; stop === 'boundary'; stop = walk.run(bytes, limit, ended)) {
      boundary ??= { at: walk.at, end: walk.end, lines: walk.lines, margin: walk.margin };
      if (walk.broken || offset + at < this.#walkFailedUntil) break;
    }
    const oversized = walk.at - at > LIMITS.eventBytes;
    if (stop === 'more' && !oversized && (!ended || (cutShort && !walk.closed && !boundary))) return false;
    if (walk.closed && !oversized) return this.#frame(walk);

    if (this.#array === 'open') this.#array = 'damaged';
    this.#walkFailedUntil = Math.max(this.#walkFailedUntil, offset + walk.at);
    if (boundary || !oversized) return this.#frame(boundary ?? walk);
    this.#batch.push(this.refuseRest(EVENT_TOO_LARGE));
    this.#oversized = walk;
    this.#window.at = walk.at;
    return true;
  }

  #passOversized(walk: Walk): boolean {
    const { bytes, at, ended } = this.#window;
    walk.at = at;
    walk.leap(bytes);
    const stop = walk.run(bytes, bytes.length, ended);
    this.#window.at = walk.at;
    if (stop === 'more') return false;
    this.#oversized = undefined;
    return this.#moveTo(walk);
  }

  #frame(place: WalkEnd): true {
    const { bytes, at } = this.#window;
    const data = utf8Of(bytes, at, place.end) ?? bytes.subarray(at, place.end);
    this.#add(decodeEvent(partOf(this.#container, this.#count, data), this.#allowance));
    return this.#moveTo(place);
  }

  #moveTo({ at, lines, margin }: WalkEnd): true {
    this.#window.at = at;
    this.#line += lines;
    this.#margin = margin;
    return true;
  }

  #add(decoded: readonly Costed[]): void {
    this.#count++;
    this.#batchBytes += decoded[0]?.work ?? 0;
    for (const each of decoded) {
      const located = each.kind === 'rejection' && this.#container.origin.transport === 'object';
      const event = located ? { ...each, reason: atLine(this.#line, each.reason) } : each;
      const isLarge = event.kind !== 'skip' && event.message.data.length >= LARGE_EVENT;
      this.#batch.push(isLarge ? { ...event, line: this.#line } : event);
      if (each.kind === 'document') this.#batchBytes += each.object.text.length;
    }
  }
}

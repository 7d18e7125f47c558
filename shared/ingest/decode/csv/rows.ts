import { parse } from 'csv-parse/sync';
import { CR, LF, QUOTE, SPACE } from '../../../json/ascii.ts';
import { LIMITS } from '../../../model/limits.ts';
import { type Refusal, refuse } from '../../../model/outcome.ts';
import { EVENT_TOO_LARGE } from '../allowance.ts';
import { utf8Of, windows1252Of } from '../encoding.ts';
import { HANDOVER, type Window } from '../window.ts';

export interface CsvDialect {
  readonly separator: string;
  /** Whether a space follows each separator. */
  readonly padded: boolean;
}

export interface CsvRow {
  readonly line: number;
  readonly lastLine: number;
  readonly cells: readonly string[] | Refusal;
  /** As it was written. Empty if it was refused. */
  readonly text: string;
  readonly encodingAssumed: boolean;
}

export function isEmpty({ cells }: CsvRow): boolean {
  return !('kind' in cells) && cells.every((cell) => cell.trim() === '');
}

const SEARCH_BYTES = 4096;

const BAD_QUOTES = refuse(
  'invalid_csv',
  'A quoted cell is not closed where it should be. A quote inside one is written twice',
);
const OPEN_PAST_LIMIT = refuse(
  'limit_exceeded',
  `A quote is never closed, or the row is too long. ${EVENT_TOO_LARGE.message}`,
);
const UNKNOWN_ENCODING = refuse(
  'invalid_encoding',
  'The row is not in the file\'s encoding, or that is neither UTF-8 nor Windows-1252. Set "encoding" to its own, or save the file as UTF-8',
);

/**
 * Reads the rows on all lines but blank ones. csv-parse reads the cells, but after a bad quote it cannot say where the next row
 * starts, so rows are found here and it is given only sound ones.
 */
export class RowReader {
  line = 1;
  readonly #window: Window;
  readonly #dialect: CsvDialect;
  /** Once a file has shown itself to be Unicode, other bytes are damage, not Windows-1252. */
  #unicode: boolean;
  #inOversizedLine = false;
  /** Where the last badly quoted row ended. Before it, no quoted cell may span lines, which keeps the work linear. */
  #quoteFailedUntil = 0;

  constructor(window: Window, dialect: CsvDialect, unicode: boolean) {
    this.#window = window;
    this.#dialect = dialect;
    this.#unicode = unicode;
  }

  /** None means that more bytes are needed, or that the input has ended. */
  read(most: number = HANDOVER.events): CsvRow[] {
    const found: { line: number; lastLine: number; encodingAssumed: boolean; text: string | Refusal }[] = [];
    const full = this.#window.at + HANDOVER.bytes;
    while (found.length < most && this.#toNextRow() && (found.length === 0 || this.#window.at < full)) {
      const { line } = this;
      const row = this.#row();
      if (row === undefined) break;
      const known = Buffer.isBuffer(row) ? this.#unicodeOf(row) : row;
      const text = known ?? windows1252Of(row as Buffer) ?? UNKNOWN_ENCODING;
      found.push({ line, lastLine: this.line, encodingAssumed: known === undefined, text });
    }
    const parsed = this.#parse(found.map(({ text }) => text).filter((text) => typeof text === 'string')).values();
    return found.map(({ line, lastLine, encodingAssumed, text }) => {
      if (typeof text !== 'string') return { line, lastLine, encodingAssumed, cells: text, text: '' };
      return { line, lastLine, encodingAssumed, cells: parsed.next().value as string[], text };
    });
  }

  save(): readonly number[] {
    return [this.line, Number(this.#unicode), Number(this.#inOversizedLine), this.#quoteFailedUntil];
  }

  restore([line = 1, unicode, inOversizedLine, quoteFailedUntil = 0]: readonly number[]): void {
    [this.line, this.#quoteFailedUntil] = [line, quoteFailedUntil];
    [this.#unicode, this.#inOversizedLine] = [unicode === 1, inOversizedLine === 1];
  }

  #parse(rows: readonly string[]): string[][] {
    const { separator, padded } = this.#dialect;
    return parse(rows.join('\n'), {
      delimiter: padded ? [`${separator} `, separator] : separator,
      record_delimiter: '\n',
      relax_column_count: true,
      relax_quotes: true,
    });
  }

  #toNextRow(): boolean {
    const window = this.#window;
    const { bytes } = window;
    if (this.#inOversizedLine) {
      window.at = nextBreak(bytes, window.at, bytes.length);
      this.#inOversizedLine = window.at === bytes.length;
    }
    for (; window.at < bytes.length; window.at++) {
      const byte = bytes[window.at];
      if (byte !== LF && byte !== CR) return true;
      if (byte === CR && window.at + 1 === bytes.length && !window.ended) return false;
      if (endsLine(bytes, window.at)) this.line++;
    }
    return false;
  }

  /** Takes the row at the cursor. If its quotes are wrong it takes one line, and the next is read afresh. */
  #row(): Buffer | Refusal | undefined {
    const { bytes, at: start, offset, ended, cutShort } = this.#window;
    const limit = Math.min(bytes.length, start + LIMITS.eventBytes + 1);
    const { end, sound } = rowEnd(bytes, start, limit, this.#dialect, offset + start >= this.#quoteFailedUntil);
    const oversized = end - start > LIMITS.eventBytes;
    if (end === bytes.length && !oversized && (!ended || cutShort)) return undefined;

    if (sound && !oversized) {
      for (let at = start; at < end; at++) if (endsLine(bytes, at)) this.line++;
      this.#window.at = end;
      return bytes.subarray(start, end);
    }
    const lineEnd = nextBreak(bytes, start, limit);
    if (end > lineEnd) this.#quoteFailedUntil = offset + lastBreak(bytes, start, end);
    this.#window.at = lineEnd;
    this.#inOversizedLine = lineEnd - start > LIMITS.eventBytes;
    if (this.#inOversizedLine) return EVENT_TOO_LARGE;
    return oversized ? OPEN_PAST_LIMIT : BAD_QUOTES;
  }

  /** Undefined if it may be in another encoding. */
  #unicodeOf(bytes: Buffer): string | Refusal | undefined {
    const text = utf8Of(bytes);
    if (text === undefined) return this.#unicode ? UNKNOWN_ENCODING : undefined;
    this.#unicode ||= text.length < bytes.length;
    return text;
  }
}

/** Follows RFC 4180, except that a quote in the middle of an unquoted cell is a character, as in `5" disk`. */
function rowEnd(
  bytes: Buffer,
  start: number,
  limit: number,
  dialect: CsvDialect,
  maySpanLines: boolean,
): { end: number; sound: boolean } {
  const separator = dialect.separator.charCodeAt(0);
  let cellStart = start;
  let quoted = false;
  let open = false;
  for (let at = start; at < limit; at++) {
    const byte = bytes[at] as number;
    if (byte > QUOTE && byte !== separator && quoted === open) continue;
    if (byte === LF || byte === CR) {
      if (!open || !maySpanLines) return { end: at, sound: !open };
    } else if (byte === QUOTE && (quoted || at === cellStart)) {
      quoted = true;
      open = !open;
    } else if (byte === separator && !open) {
      cellStart = dialect.padded && bytes[at + 1] === SPACE ? at + 2 : at + 1;
      quoted = false;
    } else if (quoted && !open) {
      return { end: nextBreak(bytes, at, limit), sound: false };
    }
  }
  return { end: limit, sound: !open };
}

function nextBreak(bytes: Buffer, from: number, limit: number): number {
  // In blocks, since a search for the kind of break that a file never uses would run to its end for each line.
  for (let at = from; at < limit; at += SEARCH_BYTES) {
    const block = bytes.subarray(at, Math.min(limit, at + SEARCH_BYTES));
    const found = [block.indexOf(LF), block.indexOf(CR)].filter((index) => index >= 0);
    if (found.length > 0) return at + Math.min(...found);
  }
  return limit;
}

function lastBreak(bytes: Buffer, start: number, end: number): number {
  let at = end - 1;
  while (at > start && bytes[at] !== LF && bytes[at] !== CR) at--;
  return at;
}

function endsLine(bytes: Buffer, at: number): boolean {
  return bytes[at] === LF || (bytes[at] === CR && bytes[at + 1] !== LF);
}

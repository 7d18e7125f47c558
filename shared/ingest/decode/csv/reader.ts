import { dmsFileOf } from '../../../model/file-names.ts';
import { type Message, partOf } from '../../../model/message.ts';
import {
  type Decoded,
  type Refusal,
  type Rejection,
  refuse,
  reject,
  type Skip,
  type SkipReason,
} from '../../../model/outcome.ts';
import type { Costed } from '../allowance.ts';
import { decodeEvent, decodeRow, mayHoldGzip } from '../event.ts';
import { atLine, HANDOVER, type Reader, type Window } from '../window.ts';
import { type Header, headerOf, isRepeat } from './header.ts';
import { type CsvLayout, type CsvOptions, layoutOfColumns, layoutOfHeader, layoutOfTransactions } from './layout.ts';
import { type QuotedNulls, quotedNullsOf } from './quoted-nulls.ts';
import { type CsvRow, isEmpty, RowReader } from './rows.ts';
import type { Sample } from './sample.ts';

/** A reader for the file that starts as the sample does, or the reason why its columns cannot be known. */
export function csvReader(window: Window, message: Message, sample: Sample, options: CsvOptions): Reader | Refusal {
  const fileName = message.origin.object?.key ?? '';
  const transactions = layoutOfTransactions(sample, options, fileName);
  if (transactions) return new CsvReader(window, message, sample, transactions, undefined, options);
  const header = headerOf(sample, options);
  if (header && 'kind' in header) return header;
  const layout = header ? layoutOfHeader(header, options) : layoutOfColumns(sample, fileName, options);
  return new CsvReader(window, message, sample, layout, header, options);
}

class CsvReader implements Reader {
  readonly #window: Window;
  readonly #rows: RowReader;
  readonly #container: Message;
  readonly #layout: CsvLayout;
  readonly #header: Header | undefined;
  readonly #quotedNulls: QuotedNulls | undefined;
  readonly #firstLine: number;
  readonly #rowsPerBatch: number;
  #count = 0;
  /** The last line that has been accounted for. */
  #lastLine = 0;

  constructor(
    window: Window,
    container: Message,
    sample: Sample,
    layout: CsvLayout,
    header: Header | undefined,
    options: CsvOptions,
  ) {
    this.#rows = new RowReader(window, sample.dialect, sample.unicode);
    this.#container = container;
    this.#layout = layout;
    this.#window = window;
    this.#header = header;
    this.#quotedNulls = quotedNullsOf(sample, header, options);
    this.#firstLine = sample.firstLine;
    // Each event repeats the header's names, however short its row is.
    const fitting = Math.min(HANDOVER.events, Math.ceil(HANDOVER.bytes / (header?.names ?? []).join().length));
    this.#rowsPerBatch = mayHoldGzip(header?.names ?? options.csvColumns ?? []) ? 1 : fitting;
  }

  read(): Decoded[] {
    for (;;) {
      const rows = this.#rows.read(this.#rowsPerBatch);
      const decoded: Decoded[] = [];
      for (const row of rows) {
        this.#countBlank(row.line - 1, decoded);
        this.#lastLine = row.lastLine;
        for (const each of this.#passOver(row) ?? this.#decode(row)) decoded.push(each);
      }
      if (rows.length === 0 && this.#window.ended) this.#countBlank(this.#rows.line - 1, decoded);
      if (decoded.length > 0 || rows.length === 0) return decoded;
    }
  }

  refuseRest(why: Refusal): Rejection {
    return this.#reject(this.#count++, this.#rows.line, why);
  }

  save(): readonly number[] {
    return [this.#count, this.#lastLine, ...this.#rows.save()];
  }

  restore([count = 0, lastLine = 0, ...rows]: readonly number[]): boolean {
    if (rows.length !== this.#rows.save().length) return false;
    [this.#count, this.#lastLine] = [count, lastLine];
    this.#rows.restore(rows);
    return true;
  }

  /** The blank lines up to this one, as one skip however many they are. */
  #countBlank(line: number, decoded: Decoded[]): void {
    if (line <= this.#lastLine) return;
    decoded.push({ ...this.#skip('empty_row'), count: line - this.#lastLine });
    this.#lastLine = line;
  }

  /** Undefined for a row of data. The header and Excel's separator line are used, and so not counted. */
  #passOver(row: CsvRow): Skip[] | undefined {
    if (isEmpty(row)) return [this.#skip('empty_row')];
    const { line, cells } = row;
    const header = this.#header;
    if (line < this.#firstLine || line === header?.line) return [];
    if (!header) return undefined;
    if (line < header.line) return [this.#skip('title_row')];
    return 'kind' in cells || !isRepeat(cells, header.names) ? undefined : [this.#skip('repeated_header')];
  }

  /** It shares the number of the next row, since numbers are part of uuids. */
  #skip(reason: SkipReason): Skip {
    return { kind: 'skip', reason, message: partOf(this.#container, this.#count, '') };
  }

  /** A row is read as its JSON text is, and so held to the same limits. A line of DMS's is never a wrapper. */
  #decode(row: CsvRow): Costed[] {
    const { line, cells, encodingAssumed } = row;
    const quoted = this.#quotedNulls?.cellsOf(row);
    const number = this.#count++;
    const event = 'kind' in cells ? cells : this.#layout(cells, quoted);
    if ('kind' in event) return [this.#reject(number, line, event)];
    const { text, leading } = event;
    const header = this.#header;
    const csv = {
      leading,
      hasHeader: header !== undefined,
      encodingAssumed: encodingAssumed || header?.encodingAssumed,
      mayHaveQuotedNull: quoted && this.#quotedNulls?.isInDoubt,
    };
    const isDms = leading || dmsFileOf(this.#container.origin.object?.key ?? '');
    return (isDms ? decodeRow : decodeEvent)(partOf(this.#container, number, text)).map((decoded: Costed) => {
      if (decoded.kind === 'document') return { ...decoded, csv, line };
      if (decoded.kind !== 'rejection') return decoded;
      return { ...this.#reject(number, line, refuse(decoded.code, decoded.reason)), work: decoded.work ?? 0 };
    });
  }

  #reject(number: number, line: number, { code, message }: Refusal): Rejection {
    return reject('object', partOf(this.#container, number, ''), { code, message: atLine(line, message) });
  }
}

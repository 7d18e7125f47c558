import type { Flags } from '../../flags/schema.ts';
import type { ResolvedTable } from '../../flags/tables.ts';
import type { Lines } from '../../log/lines.ts';
import type { Note } from '../../log/notes.ts';
import type { WriterTerm } from '../../log/writers.ts';
import type { Rejection } from '../../model/outcome.ts';
import type { SchemaRegistry } from '../registry/registry.ts';
import type { LastSeenByTable } from './last-seen.ts';
import type { Report } from './report.ts';
import type { Transformer } from './transformer.ts';

/** All that an ingest needs from the world, and where it counts what it did. */
export interface Pipeline {
  readonly flags: Flags;
  /** Those of them that only this run was given. */
  readonly inputFlags?: Rejection['inputFlags'];
  /** Makes the hashes of `hashColumns` HMACs. */
  readonly hashSecret?: string | undefined;
  readonly transformer?: Transformer | undefined;
  /** Without one, Avro behind a prefix is refused. */
  readonly registry?: SchemaRegistry | undefined;
  /** Epoch milliseconds. Of a row, only `__artie_updated_at` depends on it. */
  readonly now: () => number;
  /** Called once for each batch. */
  readonly output: () => Output;
  readonly report: Report;
  /** It outlives a batch, and in a function an invocation. Without one, no position is seen to go back. */
  readonly lastSeen?: LastSeenByTable | undefined;
  /** Asked between batches, once some progress is stored. */
  readonly isOutOfTime?: (() => boolean) | undefined;
}

/** Where one batch goes: a lake, or a terminal. */
export interface Output {
  /** Asked at the first row of each table. */
  linesFor(table: ResolvedTable, publishTime: number): Lines;
  reject(rejection: Rejection): void;
  /** Says that the batch holds what earlier formats do not allow. */
  needsFormat?(version: number): void;
  /** Only a lake keeps notes. */
  note?(table: string, note: Note): void;
  /** The same, unless the table has no log. */
  noteIfLogged?(table: string, note: Note): void;
  /** Says that a table's rows have no rules to note, so that any which come back are news. */
  forgetRules?(table: string, sourceName: string): void;
  /** Says in which epoch, and with which secret, a table's part of the batch is written. */
  keepsTo?(term: WriterTerm): void;
  /** The batch may be acknowledged once this resolves, and not before. */
  store(report: Report): Promise<void>;
}

import { isDeepStrictEqual } from 'node:util';
import { type ResolvedTable, resolveTable, routedTable } from '../../flags/tables.ts';
import { hashTermOf, type WriterTerm } from '../../log/writers.ts';
import { LIMITS } from '../../model/limits.ts';
import { type Refusal, refuse } from '../../model/outcome.ts';
import { escapeTable } from '../../model/paths.ts';
import { formatPublishedAt } from '../../model/uuid.ts';
import { failed } from '../transform/draft.ts';
import type { Output, Pipeline } from './pipeline.ts';
import { TableBatch } from './table-batch.ts';

/** These have done their work by the time that a row's table is known. */
const BEFORE_ROUTE = ['renameColumns', 'deleteWhen', 'orderBy', 'where', 'computedColumns'] as const;

/** The tables of one batch: those that its events name, and those that they are routed to. */
export class BatchTables {
  readonly #pipeline: Pipeline;
  readonly #output: Output;
  readonly #named = new Map<string, TableBatch>();
  readonly #routed = new Map<string, TableBatch>();

  constructor(pipeline: Pipeline, output: Output) {
    this.#pipeline = pipeline;
    this.#output = output;
  }

  named(sourceName: string): TableBatch | Refusal {
    const known = this.#named.get(sourceName);
    return known ?? this.#open(this.#named, sourceName, sourceName, resolveTable(this.#pipeline.flags, sourceName));
  }

  routed(from: TableBatch, name: string): TableBatch | Refusal {
    if (name === from.table.name) return from;
    const { sourceName } = from;
    const id = JSON.stringify([sourceName, name]);
    const known = this.#routed.get(id);
    if (known) return known;
    const table = routedTable(this.#pipeline.flags, name, sourceName);
    const idle = BEFORE_ROUTE.find((flag) => !isDeepStrictEqual(table.flags[flag], from.table.flags[flag]));
    if (!idle) return this.#open(this.#routed, id, sourceName, table);
    return failed(
      'routeTo',
      `the table that it gave has its own ${idle}, which cannot apply after a route. Move it to the rule for "${sourceName}"`,
    );
  }

  finish(): void {
    for (const tables of [this.#named, this.#routed]) {
      for (const table of tables.values()) {
        table.finish(tables === this.#routed);
        if (table.table.flags.skip) this.#noteSkip(table);
        else this.#output.keepsTo?.(termOf(table, this.#pipeline));
      }
      tables.clear();
    }
  }

  /** A table that was never wanted lacks nothing, and gets no folder. One that routes its rows has no log to tell by. */
  #noteSkip({ table: { name, flags }, sourceName }: TableBatch): void {
    const note = { kind: 'skip', sourceName, at: formatPublishedAt(this.#pipeline.now()) } as const;
    if (flags.routeTo !== undefined) this.#output.note?.(name, note);
    else for (const each of [name, ...flags.renamedFrom]) this.#output.noteIfLogged?.(each, note);
  }

  #open(tables: Map<string, TableBatch>, id: string, sourceName: string, table: ResolvedTable): TableBatch | Refusal {
    if (this.#named.size + this.#routed.size >= LIMITS.tablesPerBatch) {
      return refuse(
        'limit_exceeded',
        `The batch is past the limit of ${LIMITS.tablesPerBatch} tables. Replay the rest`,
      );
    }
    if (Buffer.byteLength(escapeTable(table.name)) > LIMITS.tableNameBytes) {
      const limit = `the limit of ${LIMITS.tableNameBytes} bytes`;
      return refuse('limit_exceeded', `The table's name is past ${limit}. Rename it in the flag "tables"`);
    }
    const batch = new TableBatch(sourceName, table, this.#pipeline, this.#output);
    tables.set(id, batch);
    return batch;
  }
}

function termOf({ table, sourceName }: TableBatch, { hashSecret, now }: Pipeline): WriterTerm {
  const { name, flags } = table;
  return { table: name, source: sourceName, epoch: flags.epoch, ...hashTermOf(flags, hashSecret), since: now() };
}

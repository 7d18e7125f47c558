// What all writers of a table must keep to, and no deploy may undo: its epoch, and the secret behind its hashes.
// Each file in `writers/` repeats the one before it and adds to it, so a warm function stays up to date with one GET.
import * as z from 'zod';
import { inEpochsOfAtLeast } from '../flags/epochs.ts';
import type { Flags, TableFlags } from '../flags/schema.ts';
import { NULL_CELLS } from '../model/columns.ts';
import { shortHashOf } from '../model/hash.ts';
import { LAKE } from '../model/paths.ts';
import { newestNumber, numberedKey } from '../store/numbered.ts';
import type { ObjectStore } from '../store/store.ts';
import { parseVital } from './vital.ts';

const term = z.object({
  table: z.string(),
  /** What its events called it. A resync names none, and holds for all. */
  source: z.string().optional(),
  epoch: z.number(),
  /** The fingerprint of the secret, if columns were hashed. */
  secret: z.string().optional(),
  /** By the cells that CSV may have for null: how their hashes start, so that `status` needs no secret to find them. */
  nullCells: z.record(z.string(), z.string()).optional(),
  /** The epoch starts with a truncate. */
  reload: z.literal(true).optional(),
  /** Epoch milliseconds. */
  since: z.number(),
});

export type WriterTerm = Readonly<z.output<typeof term>>;

export function fingerprintOf(secret: string | undefined): string {
  return secret === undefined ? 'none' : shortHashOf('lakemark', secret);
}

/** What a writer's term says of its hashes. */
export function hashTermOf(
  { hashColumns }: TableFlags,
  secret: string | undefined,
): Pick<WriterTerm, 'secret' | 'nullCells'> {
  if (hashColumns.length === 0) return {};
  const starts = ['', ...NULL_CELLS].map((cell) => [cell, shortHashOf(cell, secret)]);
  return { secret: fingerprintOf(secret), nullCells: Object.fromEntries(starts) };
}

/** A lake's terms, as far as they have been read. */
export class WriterTerms {
  readonly #lake: ObjectStore;
  #all: readonly WriterTerm[] = [];
  #number: number | undefined;

  constructor(lake: ObjectStore) {
    this.#lake = lake;
  }

  /** The oldest first. */
  get all(): readonly WriterTerm[] {
    return this.#all;
  }

  async refresh(): Promise<this> {
    const known = this.#number ?? Math.max(0, (await newestNumber(this.#lake, LAKE.writers)) - 1);
    for (let next = known + 1; ; next++) {
      const bytes = await this.#lake.get(keyOf(next));
      if (bytes) this.#take(next, this.#parse(next, bytes));
      else return this.#take(next - 1, this.#all);
    }
  }

  /** These flags, with no table in a lower epoch than the lake has for it, but for those that match `exempt`. */
  raise(flags: Flags, exempt: readonly string[] = []): Flags {
    return inEpochsOfAtLeast(flags, this.#all, exempt);
  }

  /** Stores those that say something new. */
  async add(terms: readonly WriterTerm[]): Promise<void> {
    for (;;) {
      const news = terms.filter((each) => this.#isNews(each));
      if (news.length === 0) return;
      const [number, all] = [this.#number, [...this.#all, ...news]];
      if (number !== undefined && (await this.#lake.putIfAbsent(keyOf(number + 1), Buffer.from(JSON.stringify(all))))) {
        this.#take(number + 1, all);
        return;
      }
      await this.refresh();
    }
  }

  /** The last that starts with a truncate, or 0. */
  reloadEpochOf(table: string): number {
    return Math.max(0, ...this.#all.flatMap((each) => (each.table === table && each.reload ? each.epoch : [])));
  }

  /** When that began, or 0. */
  reloadTimeOf(table: string): number {
    return this.#all.findLast((each) => each.table === table && each.reload)?.since ?? 0;
  }

  /** Whether a table has been hashed with several secrets from this epoch on; by default, since its last reload. */
  hasSeveralSecrets(table: string, from = this.reloadEpochOf(table)): boolean {
    const own = this.#all.filter((each) => each.table === table);
    return new Set(own.flatMap((each) => (each.epoch >= from && each.secret) || [])).size > 1;
  }

  #isNews({ table, source, epoch, secret }: WriterTerm): boolean {
    if (epoch === 0 && secret === undefined) return false;
    const own = this.#all.filter((each) => each.table === table);
    const hasEpoch = epoch === 0 || own.some((each) => each.epoch >= epoch && (each.source ?? source) === source);
    return !hasEpoch || (secret !== undefined && !own.some((each) => each.epoch === epoch && each.secret === secret));
  }

  /** Two readings may be under way at once. */
  #take(number: number, all: readonly WriterTerm[]): this {
    if (number > (this.#number ?? -1)) [this.#number, this.#all] = [number, all];
    return this;
  }

  #parse(number: number, bytes: Buffer): WriterTerm[] {
    return parseVital(this.#lake, keyOf(number), () => z.array(term).parse(JSON.parse(bytes.toString())));
  }
}

function keyOf(number: number): string {
  return numberedKey(LAKE.writers, number);
}

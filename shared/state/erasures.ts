// What `erase` has removed, as salted hashes, so that it stays away. Ingest and `erase` itself ask the same question of
// a row. Each erasure is a numbered file in `erased/` that names a file of its fingerprints. Only a writer of old rows
// reads those, or any erasure but the last.

import { hash, randomBytes, randomUUID } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod';
import { newNameOf } from '../flags/renames.ts';
import type { TableFlags } from '../flags/schema.ts';
import { matchesTable } from '../flags/tables.ts';
import type { JsonObject } from '../json/object.ts';
import type { LakeTable } from '../log/tables.ts';
import { parseVital, vitalDamage } from '../log/vital.ts';
import type { Message } from '../model/message.ts';
import type { Rejection } from '../model/outcome.ts';
import { LAKE } from '../model/paths.ts';
import { earliest } from '../schema/times.ts';
import { newestNumber, numberedKey } from '../store/numbered.ts';
import type { ObjectStore } from '../store/store.ts';
import { metaOf, rowKeysFinder, type TableKey } from './keys.ts';
import { type Stamp, sharedPlaceOf, stampOf } from './stamp.ts';

const header = z.object({
  logs: z.array(z.string()),
  columns: z.array(z.string()),
  formerNames: z.array(z.tuple([z.string(), z.string()])),
  /** Epoch milliseconds. Neither this erasure nor an earlier one concerns a row whose times are both later. */
  until: z.number(),
  /** The lake's first erasure chooses it, so that a row is hashed once for all of them. */
  salt: z.string(),
  fingerprints: z.string(),
});

type Header = z.output<typeof header>;

export interface ErasedRow extends Pick<Stamp, 'changedAt' | 'publishedAt'> {
  readonly uuid: string;
  /** As `changeIdOf` gives it. */
  readonly change: string | undefined;
}

export interface Erasure {
  readonly logs: readonly string[];
  readonly key: TableKey | undefined;
  /** By their ids, each with the last publish time up to which all of its rows go. */
  readonly keys: ReadonlyMap<string, number>;
  /** The keys whose last row goes while earlier ones stay, each with the time of this. */
  readonly reusedKeys: ReadonlyMap<string, number>;
  readonly rows: readonly ErasedRow[];
  /** Of the quarantine. */
  readonly messages: readonly Message[];
}

/** Of rows that have the names which their columns have today. */
export interface Erased {
  has(row: JsonObject): boolean;
  /** Whether an erasure took all the rows that this key had. */
  hasKey(id: string): boolean;
  /** When an erasure last took the row that had this key, and left others that had had it before. */
  lastOfReused(id: string): number;
}

/** What a change has in common with its producer's resend of it, which gets another uuid. */
export function changeIdOf(id: string, { rank, changedAt }: Stamp): string | undefined {
  return changedAt === undefined ? undefined : `${id} ${changedAt} ${sharedPlaceOf(rank)}`;
}

export class Erasures {
  readonly #lake: ObjectStore;
  readonly #headers = new Map<number, Header>();
  /** Each with the last publish time that it holds for. */
  readonly #fingerprints = new Map<string, number>();
  readonly #loaded = new Set<Header>();
  #newest: number | undefined;

  constructor(lake: ObjectStore) {
    this.#lake = lake;
  }

  /** One request, unless there is news. */
  async refresh(): Promise<this> {
    let newest = this.#newest ?? Math.max(0, (await newestNumber(this.#lake, LAKE.erased)) - 1);
    while (await this.#header(newest + 1)) newest++;
    this.#newest = Math.max(newest, this.#newest ?? 0);
    return this;
  }

  /** For a log's rows that have no time before `from`. Undefined if none of those can have been erased. */
  async of(logs: readonly string[], flags: TableFlags, from = -Infinity): Promise<Erased | undefined> {
    const isOwn = (log: string): boolean =>
      logs.includes(log) || flags.renamedFrom.some((old) => matchesTable(old, log));
    const headers = await this.#load(from, (each) => each.logs.some(isOwn));
    if (!headers[0]) return undefined;
    const { salt } = headers[0];
    const byKey = new Map(headers.map((each) => [JSON.stringify([each.logs, each.columns, each.formerNames]), each]));
    const finders = [...byKey.values()].flatMap(({ logs: [table], columns, formerNames }) => {
      const today = columns.map((name) => newNameOf(flags.renameColumns, name));
      return today.length > 0
        ? { table, keysOf: rowKeysFinder({ columns: today, formerNames: new Map(formerNames) }) }
        : [];
    });
    const until = (text: string): number => this.#fingerprints.get(fingerprintOf(salt, text)) ?? -Infinity;
    const tables = [...new Set(headers.map((each) => each.logs[0]))];
    const knows = (text: string): boolean => tables.some((table) => until(`${table} ${text}`) > -Infinity);
    const isOfErasedKey = (row: JsonObject): boolean =>
      finders.some(({ table, keysOf }) => {
        const [keys, stamp] = [keysOf(row), stampOf(row, NO_RESYNCS)];
        const texts = keys ? [keys.id, keys.formerId, changeIdOf(keys.id, stamp)] : [];
        return texts.some((text) => text !== undefined && stamp.publishedAt <= until(`${table} ${text}`));
      });
    return {
      has: (row) => knows(metaOf(row).string('uuid') ?? '') || isOfErasedKey(row),
      hasKey: knows,
      lastOfReused: (id) => Math.max(...tables.map((table) => until(`${table} reused ${id}`))),
    };
  }

  /** Without those whose originals `erase` has taken out of the quarantine. */
  async without(rejections: readonly Rejection[]): Promise<readonly Rejection[]> {
    const [first] = await this.#load(earliest(rejections.map(({ message }) => message.publishTime)), () => true);
    return rejections.filter(
      ({ message }) => !first || !this.#fingerprints.has(fingerprintOf(first.salt, placeOfMessage(message))),
    );
  }

  /** Creating the numbered file makes it real. A crash before that leaves only fingerprints that nothing names. */
  async add({ logs, key, keys, reusedKeys, rows, messages }: Erasure): Promise<void> {
    const times = [
      ...keys.values(),
      ...rows.flatMap(({ publishedAt, changedAt = 0 }) => [publishedAt, changedAt]),
      ...messages.map(({ publishTime }) => publishTime),
    ];
    const exact = rows.flatMap(({ uuid, change }) => (change === undefined ? [uuid] : [uuid, change]));
    for (;;) {
      const number = (await this.refresh()).#newest as number;
      const { salt = randomBytes(16).toString('base64'), until = 0 } = (await this.#header(number)) ?? {};
      const lines = [
        ...[...keys].map(([id, time]) => `${fingerprintOf(salt, `${logs[0]} ${id}`)} ${time}`),
        ...[...reusedKeys].map(([id, time]) => `${fingerprintOf(salt, `${logs[0]} reused ${id}`)} ${time}`),
        ...exact.map((text) => fingerprintOf(salt, `${logs[0]} ${text}`)),
        ...messages.map((message) => fingerprintOf(salt, placeOfMessage(message))),
      ];
      const next: Header = {
        logs: [...logs],
        columns: [...(key?.columns ?? [])],
        formerNames: [...(key?.formerNames ?? [])],
        until: times.reduce((a, b) => Math.max(a, b), until),
        salt,
        fingerprints: `fingerprints/${randomUUID()}.gz`,
      };
      await this.#lake.putIfAbsent(LAKE.erased + next.fingerprints, gzipSync([...new Set(lines)].sort().join('\n')));
      const body = Buffer.from(`${JSON.stringify(next)}\n`);
      if (await this.#lake.putIfAbsent(numberedKey(LAKE.erased, number + 1), body)) return void (await this.refresh());
    }
  }

  async #load(from: number, concerns: (header: Header) => boolean): Promise<Header[]> {
    const headers: Header[] = [];
    for (let number = this.#newest ?? 0; number > 0; number--) {
      const found = await this.#header(number);
      if (!found) throw vitalDamage(this.#lake, numberedKey(LAKE.erased, number), 'it is missing');
      if (found.until < from) break;
      if (concerns(found)) headers.push(found);
    }
    for (const each of headers.filter((each) => !this.#loaded.has(each))) {
      const key = LAKE.erased + each.fingerprints;
      const lines = await this.#read(key, (bytes) => gunzipSync(bytes).toString().split('\n'));
      if (!lines) throw vitalDamage(this.#lake, key, 'it is missing');
      for (const [fingerprint = '', time = Infinity] of lines.map((line) => line.split(' ')))
        this.#fingerprints.set(fingerprint, Math.max(Number(time), this.#fingerprints.get(fingerprint) ?? 0));
      this.#loaded.add(each);
    }
    return headers;
  }

  async #header(number: number): Promise<Header | undefined> {
    const parse = (bytes: Buffer): Header => header.parse(JSON.parse(bytes.toString()));
    const found =
      this.#headers.get(number) ?? (number > 0 ? await this.#read(numberedKey(LAKE.erased, number), parse) : undefined);
    if (found) this.#headers.set(number, found);
    return found;
  }

  async #read<T>(key: string, parse: (bytes: Buffer) => T): Promise<T | undefined> {
    const bytes = await this.#lake.get(key);
    return bytes && parseVital(this.#lake, key, () => parse(bytes));
  }
}

/** One array for all calls, so that `stampOf` knows its last answer again. */
const NO_RESYNCS = [] as const;

function placeOfMessage({ origin, sequence, path }: Message): string {
  return JSON.stringify([origin.id, sequence, path]);
}

function fingerprintOf(salt: string, text: string): string {
  return hash('sha256', salt + text, 'base64').slice(0, 16);
}

/** For whoever asks only once what has been erased from a table. */
export async function erasedOf(lake: ObjectStore, { logs, flags }: LakeTable): Promise<Erased | undefined> {
  return (await new Erasures(lake).refresh()).of(logs, flags);
}

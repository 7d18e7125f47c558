// Small facts about a table that are no rows, kept beside its log: DDL that could not be applied, resyncs, the
// names of its sources, the types that they declare, and what its rows do not show of their reading and enrichment.

import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { newNameOf } from '../flags/renames.ts';
import type { TableFlags } from '../flags/schema.ts';
import { matchesTable } from '../flags/tables.ts';
import { type Json, textOf } from '../json/text.ts';
import { DDL_EFFECTS, INPUT_DOUBTS } from '../model/change.ts';
import { collect, groupBy, mapConcurrently } from '../model/collections.ts';
import { messageOf } from '../model/errors.ts';
import { shortHashOf } from '../model/hash.ts';
import { LAKE, notesPrefix } from '../model/paths.ts';
import { type Declaration, GIVEN_TYPE, type GivenType } from '../model/types.ts';
import type { ObjectStore } from '../store/store.ts';
import { DamagedObjectError } from './read.ts';

/** An event that drops a database does not name its tables. No table's folder starts with `_`. */
const OF_ALL_TABLES = `${LAKE.log}_`;

const OF_THE_LAKE: readonly Note['kind'][] = ['transform', 'dismissed'];

const ddlNote = z.object({
  kind: z.literal('ddl'),
  effect: z.enum(DDL_EFFECTS),
  other: z.string().optional(),
  /** Epoch milliseconds by the source's clock, or else the publish time. */
  at: z.number(),
  position: z.string(),
  /** Of the statement's table, which may be one of several that are renamed to this one; or of its database. */
  sourceName: z.string(),
});

/** Within each epoch, the rows from this time on beat all earlier ones. */
const resyncNote = z.object({
  kind: z.literal('resync'),
  /** In the form of `flow_published_at`. */
  since: z.string(),
  /** A row without a source time goes by its publish time under either clock. */
  clock: z.enum(['publish', 'source']),
  /** In place of `since` for backfills and reloads, so that those which came before the resync keep their places. */
  backfillsSince: z.string().optional(),
});

/** What events called a renamed table, where the flags alone cannot tell which rules apply to it. */
const sourceNote = z.object({ kind: z.literal('source'), name: z.string() });

/** Rows were filtered or routed while no key was known, so an earlier row of theirs may have stayed. */
const unkeyedNote = z.object({ kind: z.literal('unkeyed'), epoch: z.int() });

/** A `where` with this fingerprint has kept rows out in an epoch. */
const filterNote = z.object({ kind: z.literal('filter'), where: z.string(), sourceName: z.string(), epoch: z.int() });

/** The flags that shaped some of an epoch's rows. `at` is the publish time of a row with which a writer took them up. */
const rulesNote = z.object({
  kind: z.literal('rules'),
  /** `redact` leaves none, since it applies only the column rules. */
  fingerprints: z.record(z.string(), z.string()).optional(),
  excludeColumns: z.array(z.string()),
  hashColumns: z.array(z.string()),
  includeColumns: z.array(z.string()).optional(),
  sourceName: z.string(),
  epoch: z.int(),
  at: z.string(),
});

/** Events were dropped by `skip`, last within an hour of `at`. */
const skipNote = z.object({ kind: z.literal('skip'), sourceName: z.string(), at: z.string() });

/** The source's columns, in rows from which a column rule has left some out. */
const layoutNote = z.object({ kind: z.literal('layout'), names: z.array(z.string()).readonly() });

/** A delete had this empty value or zero, as JSON, in a hashed column. `hash` is how its hash starts. */
const blankNote = z.object({ kind: z.literal('blank'), value: z.string(), hash: z.string() });

/** How some of a source's input was read in an epoch. Each folder has a note, though it takes two to merge. */
const inputNote = z.object({
  kind: z.literal('input'),
  code: z.enum(INPUT_DOUBTS),
  detail: z.string().optional(),
  sourceName: z.string(),
  epoch: z.int(),
});

/** Of the whole lake: some writer runs a transform, so one that has none would write other rows. */
const transformNote = z.object({ kind: z.literal('transform') });

/** Of the whole lake: someone has found the warning with this id harmless. */
const dismissedNote = z.object({ kind: z.literal('dismissed'), id: z.string() });

export const givenType = z.custom<GivenType>((type) => typeof type === 'string' && GIVEN_TYPE.test(type));

/** What a source table declared of some columns. `at` and `position` are those of a row that came with it. */
const typesNote = z.object({
  kind: z.literal('types'),
  sourceName: z.string(),
  types: z.array(z.tuple([z.string(), givenType]).readonly()).readonly(),
  at: z.number(),
  position: z.string(),
});

const note = z.discriminatedUnion('kind', [
  ddlNote,
  resyncNote,
  sourceNote,
  typesNote,
  unkeyedNote,
  filterNote,
  rulesNote,
  skipNote,
  layoutNote,
  blankNote,
  inputNote,
  transformNote,
  dismissedNote,
]);

export type BlankNote = z.output<typeof blankNote>;
export type DdlNote = z.output<typeof ddlNote>;
export type InputNote = z.output<typeof inputNote>;
export type Resync = z.output<typeof resyncNote>;
export type RulesNote = z.output<typeof rulesNote>;
export type TypesNote = z.output<typeof typesNote>;
export type Note = z.output<typeof note>;

/** Whether one that comes again takes the stored one's place, with its own time. */
function isRenewed({ kind }: Note): boolean {
  return kind === 'rules' || kind === 'skip';
}

/** Its name comes from what it says, so writing it again adds nothing. Types and flags that come again get the new time. */
export async function writeNote(store: ObjectStore, table: string, content: Note): Promise<void> {
  const [key, body] = [noteKey(table, content), bodyOf(content)];
  if (isRenewed(content)) return store.put(key, body);
  if ((await store.putIfAbsent(key, body)) || content.kind !== 'types') return;
  const [stored] = await readNote(store, key).catch((error) =>
    error instanceof DamagedObjectError ? [] : Promise.reject(error),
  );
  if (stored?.kind !== 'types' || oldestFirst(stored, content) < 0) await store.put(key, body);
}

/** For notes that say more than may be kept. One whose name changes is written before the old one goes. */
export async function editTypesNotes(
  store: ObjectStore,
  tables: readonly string[],
  edit: (note: TypesNote) => TypesNote,
): Promise<void> {
  for (const table of tables) {
    for (const old of await readNotes(store, [table], ['types'])) {
      const next = old.kind === 'types' ? edit(old) : old;
      if (noteKey(table, next) !== noteKey(table, old)) {
        await writeNote(store, table, next);
        await store.delete([noteKey(table, old)]);
      } else if (!isDeepStrictEqual(next, old)) {
        await store.put(noteKey(table, next), bodyOf(next));
      }
    }
  }
}

export function noteKey(table: string, content: Note): string {
  const untimed = isRenewed(content) ? { ...content, at: undefined } : content;
  const said = content.kind === 'types' ? [content.sourceName, content.types] : untimed;
  const isOfAll =
    OF_THE_LAKE.includes(content.kind) || (content.kind === 'ddl' && content.effect === 'database_dropped');
  const prefix = isOfAll ? OF_ALL_TABLES : notesPrefix(table);
  return `${prefix}${content.kind}-${digestOf(JSON.stringify(said))}.json`;
}

export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}

export function rulesNoteOf(flags: TableFlags, sourceName: string, at: string): RulesNote {
  const { excludeColumns, hashColumns, includeColumns, epoch } = flags;
  const rules = { fingerprints: fingerprintsOf(flags), excludeColumns, hashColumns, includeColumns };
  return { kind: 'rules', ...rules, sourceName, epoch, at };
}

export function blankNoteOf(value: Json, secret: string | undefined): BlankNote {
  return { kind: 'blank', value, hash: shortHashOf(textOf(value), secret) };
}

export function isOfRedact({ fingerprints }: RulesNote): boolean {
  return fingerprints === undefined;
}

/** Of the flags that make or place rows, by their names, as in `computedColumns.vat`. An expression may quote a value. */
export function fingerprintsOf(flags: TableFlags): Record<string, string> {
  const { where, routeTo, deleteWhen, orderBy, computedColumns } = flags;
  const rules = [
    ...Object.entries({ where, routeTo, orderBy: orderBy?.join() }),
    // That only says that no row is a delete, as is so without it.
    ['deleteWhen', deleteWhen === 'false' ? undefined : deleteWhen],
    ...Object.entries(computedColumns).map(([name, source]) => [`computedColumns.${name}`, source]),
  ];
  return Object.fromEntries(rules.flatMap(([name, text]) => (text === undefined ? [] : [[name, digestOf(text)]])));
}

function bodyOf(content: Note): Buffer {
  return Buffer.from(`${JSON.stringify(content)}\n`);
}

/** Whether the flags do what this statement did, so that it is no cause for a warning. */
export function isFollowed(
  { effect, other = '', sourceName }: Pick<DdlNote, 'effect' | 'other' | 'sourceName'>,
  { renamedFrom, renameColumns }: TableFlags,
): boolean {
  const isEarlier = (name: string): boolean => renamedFrom.some((each) => matchesTable(each, name));
  if (effect === 'renamed_to') return isEarlier(sourceName);
  if (effect === 'renamed_from') return isEarlier(other);
  const names = renamedColumn({ effect, other }) ?? [];
  return names.length > 0 && new Set(names.map((name) => newNameOf(renameColumns, name).toUpperCase())).size === 1;
}

export function isTableRename({ effect }: Pick<DdlNote, 'effect'>): boolean {
  return effect === 'renamed_to' || effect === 'renamed_from';
}

export type Rename = readonly [old: string, name: string];

export function renamedColumn({ effect, other }: Pick<DdlNote, 'effect' | 'other'>): Rename | undefined {
  return effect === 'columns' && other ? (JSON.parse(other) as Rename) : undefined;
}

/** By the source's clock, which a failover does not turn back. */
export function oldestFirst(a: DdlNote | TypesNote, b: DdlNote | TypesNote): number {
  return a.at - b.at || (a.position < b.position ? -1 : 1);
}

/** A list for each source table that feeds this one, with its oldest declaration first. */
export async function readDeclarations(store: ObjectStore, tables: readonly string[]): Promise<Declaration[][]> {
  const notes = (await readNotes(store, tables, ['types'])).filter((each) => each.kind === 'types');
  const sources = [...groupBy(notes.sort(oldestFirst), ({ sourceName }) => sourceName)].sort(([a], [b]) =>
    a < b ? -1 : 1,
  );
  return sources.map(([, ofSource]) => ofSource.map(({ types }) => types));
}

export async function readLayouts(store: ObjectStore, tables: readonly string[]): Promise<(readonly string[])[]> {
  return (await readNotes(store, tables, ['layout'])).flatMap((each) => (each.kind === 'layout' ? [each.names] : []));
}

/** Those of these kinds: the tables' own, and those that may concern any table. */
export async function readNotes(
  store: ObjectStore,
  tables: readonly string[],
  kinds: readonly Note['kind'][] = ['ddl', 'resync', 'unkeyed', 'input', 'blank'],
): Promise<Note[]> {
  const ofAll = kinds.some((kind) => kind === 'ddl' || OF_THE_LAKE.includes(kind)) ? [OF_ALL_TABLES] : [];
  const prefixes = [...tables.map(notesPrefix), ...ofAll];
  const listed = await Promise.all(prefixes.map((prefix) => collect(store.list(prefix))));
  const keys = listed.flat().map(({ key }) => key);
  const ours = keys.filter((key) => kinds.some((kind) => kind === /\/_?([a-z]+)-[0-9a-f]+\.json$/.exec(key)?.[1]));
  return (await collect(mapConcurrently(ours, (key) => readNote(store, key)))).flat();
}

async function readNote(store: ObjectStore, key: string): Promise<Note[]> {
  const bytes = await store.get(key);
  try {
    return bytes ? [note.parse(JSON.parse(bytes.toString()))] : [];
  } catch (error) {
    throw new DamagedObjectError(store, key, error instanceof z.ZodError ? 'it is no note' : messageOf(error));
  }
}

import { isMetadataColumn, OBJECT_COLUMN, TAG_KEY } from '../model/columns.ts';
import { compile } from './expression.ts';
import { newNameOf } from './renames.ts';
import type { Flags, TableFlags } from './schema.ts';
import { matchesTable, renamedTo, resolveTable } from './tables.ts';

const NEEDS = [
  ['persistExtraMetadata', 'variantTypeEnabled'],
  ['persistExtraMetadata', 'tableEvolveSchemaEnabled'],
  ['persistKey', 'tableEvolveSchemaEnabled'],
] as const;

/** What is wrong with flags that are each valid alone. Every message names its fix. */
export function conflictsIn(flags: TableFlags): string[] {
  const conflicts = NEEDS.filter(([flag, needed]) => flags[flag] && !flags[needed]).map(
    ([flag, needed]) => `${flag} needs ${needed}: set ${needed} to true`,
  );
  if (flags.variantTypeEnabled && flags.tableFormats.includes('iceberg') && !flags.allowIcebergV3) {
    conflicts.push(
      'variantTypeEnabled with Iceberg needs allowIcebergV3: set it to true (Athena cannot read format 3)',
    );
  }
  if (flags.currentTables && flags.tableFormats.length === 0) {
    conflicts.push('currentTables needs tableFormats: set it to iceberg, delta or both');
  }
  if (!flags.variantTypeEnabled && Object.values(flags.columnTypes).includes('variant')) {
    conflicts.push('a variant in columnTypes needs variantTypeEnabled: set variantTypeEnabled to true');
  }
  if (flags.objectsAsRows && includesColumn(flags.hashColumns, OBJECT_COLUMN)) {
    conflicts.push(
      `an object's name also shows in _meta.position, so it cannot be hashed: take ${OBJECT_COLUMN} out of hashColumns`,
    );
  }
  if (flags.notBefore && flags.notAfter && flags.notBefore >= flags.notAfter) {
    conflicts.push('notBefore is not earlier than notAfter, so tables would take no row: move one of them');
  }
  for (const column of flags.primaryKey ?? []) {
    if (column !== TAG_KEY && isExcluded(flags, column)) conflicts.push(keyExcluded(column));
  }
  for (const column of Object.keys(flags.staticColumns).filter(isMetadataColumn)) {
    conflicts.push(`the static column "${column}" has the name of a metadata column: rename it`);
  }
  for (const [flag, columns] of [
    ['staticColumns', Object.keys(flags.staticColumns)],
    ['computedColumns', Object.keys(flags.computedColumns)],
    ['renameColumns', Object.keys(flags.renameColumns)],
    ['primaryKey', flags.primaryKey ?? []],
    ['csvColumns', flags.csvColumns ?? []],
  ] as const) {
    const repeated = columns.find((column, at) => includesColumn(columns.slice(0, at), column));
    if (repeated !== undefined) conflicts.push(`${flag} names "${repeated}" twice: remove one`);
  }
  return [...conflicts, ...conflictsInEnrichment(flags)];
}

function conflictsInEnrichment(flags: TableFlags): string[] {
  const { renameColumns, computedColumns, nullMeansUnchanged = [] } = flags;
  const conflicts: string[] = [];
  const isTaken = (column: string): boolean =>
    isMetadataColumn(column) || includesColumn(Object.keys(flags.staticColumns), column);
  for (const [old, name] of Object.entries(renameColumns)) {
    const next = newNameOf(renameColumns, name);
    if (next !== name && next === old)
      conflicts.push(`renameColumns renames "${old}" to "${name}" and back: remove one`);
    else if (next !== name)
      conflicts.push(`renameColumns renames "${name}" again: rename "${old}" straight to "${next}"`);
    const taken = [old, name].find(isTaken);
    if (taken) conflicts.push(`renameColumns names "${taken}", a metadata or static column: take it out`);
  }
  for (const [column, source] of Object.entries(computedColumns)) {
    if (isTaken(column)) conflicts.push(`the computed column "${column}" is a metadata or static one: rename it`);
    const renamed = newNameOf(renameColumns, column);
    if (renamed !== column) conflicts.push(`the computed column "${column}" is renamed: call it "${renamed}"`);
    const lasting = compile(source).columns?.find((each) =>
      includesColumn(nullMeansUnchanged, newNameOf(renameColumns, each)),
    );
    if (lasting !== undefined && !includesColumn(nullMeansUnchanged, column) && !nullMeansUnchanged.includes('*')) {
      conflicts.push(`"${column}" is computed from "${lasting}", so it needs to be in nullMeansUnchanged too: add it`);
    }
  }
  const secret = flags.orderBy?.find((column) => includesColumn(flags.hashColumns, column));
  if (secret) conflicts.push(`orderBy would write the hashed column "${secret}" into _meta.position: order by another`);
  const unordered = (['tombstonesAsDeletes', 'objectsAsRows'] as const).find((flag) => flags[flag]);
  if (flags.orderBy && unordered) {
    conflicts.push(`the deletes of ${unordered} have no columns for orderBy, so they would never win: remove one`);
  }
  return conflicts;
}

/** `renamedFrom` makes one table of several names, so it must be plain which table that is. */
export function conflictsInRenamedTables(flags: Flags): string[] {
  const renamed = Object.entries(flags.tables).filter(([, rule]) => rule.renamedFrom?.length);
  const conflicts = renamed.flatMap(([pattern, { renamedFrom = [] }]) => {
    const names = [pattern, ...renamedFrom];
    if (names.some((name) => name.includes('*')))
      return `renamedFrom of "${pattern}" takes no patterns: give whole names`;
    const isOwn = (other: string): boolean => names.some((name) => matchesTable(other, name) && !other.includes('*'));
    const [shared] = renamed.find(([other, rule]) => other !== pattern && rule.renamedFrom?.some(isOwn)) ?? [];
    if (shared) return `"${pattern}" and "${shared}" share a name through renamedFrom: list all under the present name`;
    const merged = renamedTo(flags, resolveTable(flags, pattern).name).find((other) => !isOwn(other));
    return merged ? `"${pattern}" has renamedFrom, so it cannot be merged with "${merged}": remove one` : [];
  });
  return flags.renamedFrom.length > 0 ? ['renamedFrom is for one table: move it into its rule in tables'] : conflicts;
}

export function isExcluded(flags: TableFlags, column: string): boolean {
  return (
    includesColumn(flags.excludeColumns, column) ||
    (!!flags.includeColumns && !includesColumn(flags.includeColumns, column))
  );
}

/** Those that the flags put beside the source's own. */
export function addedColumns({ computedColumns, staticColumns }: TableFlags): string[] {
  return Object.keys({ ...computedColumns, ...staticColumns });
}

export function keyExcluded(column: string): string {
  return `the key column "${column}" is left out by excludeColumns or includeColumns: keep it, and hide it with hashColumns`;
}

/** Column names in flags ignore case. */
export function includesColumn(columns: readonly string[], column: string): boolean {
  const wanted = column.toLowerCase();
  return columns.some((each) => each.toLowerCase() === wanted);
}

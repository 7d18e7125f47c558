import { isMetadataColumn, OBJECT_COLUMN, TAG_KEY } from '../model/columns.ts';
import type { TableFlags } from './schema.ts';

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
    ['primaryKey', flags.primaryKey ?? []],
    ['csvColumns', flags.csvColumns ?? []],
  ] as const) {
    const repeated = columns.find((column, at) => includesColumn(columns.slice(0, at), column));
    if (repeated !== undefined) conflicts.push(`${flag} names "${repeated}" twice: remove one`);
  }
  return conflicts;
}

export function isExcluded(flags: TableFlags, column: string): boolean {
  return (
    includesColumn(flags.excludeColumns, column) ||
    (!!flags.includeColumns && !includesColumn(flags.includeColumns, column))
  );
}

export function keyExcluded(column: string): string {
  return `the key column "${column}" is left out by excludeColumns or includeColumns: keep it, and hide it with hashColumns`;
}

/** Column names in flags ignore case. */
export function includesColumn(columns: readonly string[], column: string): boolean {
  const wanted = column.toLowerCase();
  return columns.some((each) => each.toLowerCase() === wanted);
}

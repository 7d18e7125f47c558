import { isDeepStrictEqual } from 'node:util';
import type { Table as GlueTable, TableInput } from '@aws-sdk/client-glue';
import type { Field, TypeNames } from '../../schema/schema.ts';
import { versionOfMetadata } from '../iceberg/metadata.ts';
import { type Catalog, type CatalogEntry, registeredName } from './catalog.ts';
import { type GlueDatabase, upsertTable } from './glue.ts';

const UUID_PARAMETER = 'lakemark.table-uuid';

/** Engines take a table's schema from its metadata. Glue's copy is for the console and for Lake Formation. */
const HIVE_TYPES: TypeNames = {
  timestamp_ntz: 'timestamp',
  long: 'bigint',
  json: 'string',
  strings: 'array<string>',
  variant: 'string',
};

export function glueCatalog(client: GlueDatabase['client'], database: string): Catalog {
  return {
    point(table, entry, kind = 'changes') {
      const name = registeredName(table, entry, kind);
      return upsertTable({ client, name: database }, name, (old) => {
        if (old && !isOurs(old, entry)) {
          throw new Error(
            `The Glue table ${database}.${name} belongs to another lake, or another program has written to it. Delete it from Glue (not with DROP TABLE, which may delete its files) to have it registered again`,
          );
        }
        return old && isCurrent(old, entry) ? undefined : inputOf(entry, old);
      });
    },
  };
}

function isOurs({ Parameters = {}, StorageDescriptor }: GlueTable, entry: CatalogEntry): boolean {
  const { metadata_location: pointer = '', [UUID_PARAMETER]: uuid } = Parameters;
  const isInPlace =
    entry.format === 'iceberg'
      ? pointer.startsWith(`${entry.location}/`)
      : StorageDescriptor?.Location === entry.location;
  const isOurVersion = entry.format === 'delta' || versionOfMetadata(pointer) !== undefined;
  return isOurVersion && (uuid === entry.uuid || (uuid !== undefined && isInPlace));
}

/** A slow compactor must not move Iceberg's pointer back. Delta has none, so only its place and columns can be outdated. */
function isCurrent({ Parameters = {}, StorageDescriptor }: GlueTable, entry: CatalogEntry): boolean {
  if (Parameters[UUID_PARAMETER] !== entry.uuid) return false;
  if (entry.format === 'iceberg') return (versionOfMetadata(Parameters.metadata_location ?? '') ?? 0) >= entry.version;
  const listed = StorageDescriptor?.Columns?.map(({ Name, Type }) => ({ Name, Type }));
  return StorageDescriptor?.Location === entry.location && isDeepStrictEqual(listed, columnsOf(entry));
}

/** An update replaces the whole definition, so what people have added to it is carried over. */
function inputOf(entry: CatalogEntry, old?: GlueTable): Omit<TableInput, 'Name'> {
  const comments = new Map(old?.StorageDescriptor?.Columns?.map(({ Name, Comment }) => [Name, Comment]));
  const previous = old?.Parameters?.metadata_location;
  const own: Record<string, string> =
    entry.format === 'delta'
      ? { EXTERNAL: 'TRUE', table_type: 'DELTA', 'spark.sql.sources.provider': 'delta' }
      : {
          table_type: 'ICEBERG',
          metadata_location: entry.metadataLocation,
          ...(previous !== undefined && { previous_metadata_location: previous }),
        };
  return {
    Description: old?.Description,
    Owner: old?.Owner,
    TableType: 'EXTERNAL_TABLE',
    Parameters: { ...old?.Parameters, ...own, [UUID_PARAMETER]: entry.uuid },
    StorageDescriptor: {
      Location: entry.location,
      Columns: columnsOf(entry).map((column) => ({ ...column, Comment: comments.get(column.Name) })),
      ...(entry.format === 'delta' && { SerdeInfo: { Parameters: { path: entry.location } } }),
    },
  };
}

function columnsOf({ schema }: CatalogEntry): { Name: string; Type: string }[] {
  return schema.fields.map((field) => ({ Name: field.name.toLowerCase(), Type: hiveType(field) }));
}

function hiveType(field: Field): string {
  if (field.type !== 'struct') return HIVE_TYPES[field.type] ?? field.type;
  return `struct<${field.fields.map((each) => `${each.name}:${hiveType(each)}`).join(',')}>`;
}

import type { Table as GlueTable, TableInput } from '@aws-sdk/client-glue';
import { catalogName } from '../../model/paths.ts';
import type { Field, TypeNames } from '../../schema/schema.ts';
import { versionOfMetadata } from '../iceberg/metadata.ts';
import type { Catalog, CatalogEntry } from './catalog.ts';
import { type GlueDatabase, upsertTable } from './glue.ts';

const UUID_PARAMETER = 'lakemark.table-uuid';

/** Engines take an Iceberg table's schema from its metadata. Glue's copy is for the console and for Lake Formation. */
const HIVE_TYPES: TypeNames = {
  timestamp_ntz: 'timestamp',
  long: 'bigint',
  json: 'string',
  strings: 'array<string>',
  variant: 'string',
};

export function glueCatalog(client: GlueDatabase['client'], database: string): Catalog {
  return {
    point: (table, entry) =>
      upsertTable({ client, name: database }, catalogName(table), (old) => {
        if (!old) return inputOf(entry);
        const { metadata_location: pointer = '', [UUID_PARAMETER]: uuid } = old.Parameters ?? {};
        const version = versionOfMetadata(pointer);
        const isOurs = uuid === entry.uuid || (uuid !== undefined && pointer.startsWith(`${entry.location}/`));
        if (version === undefined || !isOurs) {
          throw new Error(
            `The Glue table ${database}.${catalogName(table)} belongs to another lake, or another program has written to it. Delete it from Glue (not with DROP TABLE, which may delete its files) to have it registered again`,
          );
        }
        // A slow compactor must not move the pointer back.
        return uuid === entry.uuid && version >= entry.version ? undefined : inputOf(entry, old);
      }),
  };
}

/** An update replaces the whole definition, so what people have added to it is carried over. */
function inputOf(
  { uuid, location, metadataLocation, schema }: CatalogEntry,
  old?: GlueTable,
): Omit<TableInput, 'Name'> {
  const comments = new Map(old?.StorageDescriptor?.Columns?.map(({ Name, Comment }) => [Name, Comment]));
  const previous = old?.Parameters?.metadata_location;
  return {
    Description: old?.Description,
    Owner: old?.Owner,
    TableType: 'EXTERNAL_TABLE',
    Parameters: {
      ...old?.Parameters,
      table_type: 'ICEBERG',
      metadata_location: metadataLocation,
      ...(previous !== undefined && { previous_metadata_location: previous }),
      [UUID_PARAMETER]: uuid,
    },
    StorageDescriptor: {
      Location: location,
      Columns: schema.fields.map((field) => {
        const name = field.name.toLowerCase();
        return { Name: name, Type: hiveType(field), Comment: comments.get(name) };
      }),
    },
  };
}

function hiveType(field: Field): string {
  if (field.type !== 'struct') return HIVE_TYPES[field.type] ?? field.type;
  return `struct<${field.fields.map((each) => `${each.name}:${hiveType(each)}`).join(',')}>`;
}

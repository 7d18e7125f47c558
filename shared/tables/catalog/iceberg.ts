import {
  CreateTableCommand,
  GetTableCommand,
  type GlueClient,
  type Table as GlueTable,
  type TableInput,
  UpdateTableCommand,
} from '@aws-sdk/client-glue';
import { catalogName } from '../../model/paths.ts';
import type { Field } from '../../schema/schema.ts';
import { versionOfMetadata } from '../iceberg/metadata.ts';
import type { Catalog, CatalogEntry } from './catalog.ts';

const UUID_PARAMETER = 'lakemark.table-uuid';
const MAX_ATTEMPTS = 5;
const LOST_RACE = ['AlreadyExistsException', 'ConcurrentModificationException'];

/** Engines take an Iceberg table's schema from its metadata. Glue's copy is for the console and for Lake Formation. */
const HIVE_TYPES: Readonly<Record<string, string>> = {
  long: 'bigint',
  json: 'string',
  strings: 'array<string>',
  variant: 'string',
};

export function glueCatalog(glue: Pick<GlueClient, 'send'>, DatabaseName: string): Catalog {
  async function find(Name: string): Promise<GlueTable | undefined> {
    try {
      return (await glue.send(new GetTableCommand({ DatabaseName, Name }))).Table;
    } catch (error) {
      if ((error as Error).name === 'EntityNotFoundException') return undefined;
      throw error;
    }
  }

  async function pointOnce(Name: string, entry: CatalogEntry): Promise<void> {
    const old = await find(Name);
    if (!old) {
      await glue.send(new CreateTableCommand({ DatabaseName, TableInput: inputOf(Name, entry) }));
      return;
    }
    const { metadata_location: pointer = '', [UUID_PARAMETER]: uuid } = old.Parameters ?? {};
    const version = versionOfMetadata(pointer);
    const isOurs = uuid === entry.uuid || (uuid !== undefined && pointer.startsWith(`${entry.location}/`));
    if (version === undefined || !isOurs) {
      throw new Error(
        `The Glue table ${DatabaseName}.${Name} belongs to another lake, or another program has written to it. Delete it from Glue (not with DROP TABLE, which may delete its files) to have it registered again`,
      );
    }
    if (uuid === entry.uuid && version >= entry.version) return;
    // Without the VersionId a slow compactor could move the pointer back. Archived versions would run out in months.
    const TableInput = inputOf(Name, entry, old);
    await glue.send(new UpdateTableCommand({ DatabaseName, TableInput, VersionId: old.VersionId, SkipArchive: true }));
  }

  return {
    async point(table, entry) {
      for (let attempt = 1; ; attempt++) {
        try {
          return await pointOnce(catalogName(table), entry);
        } catch (error) {
          if (attempt === MAX_ATTEMPTS || !LOST_RACE.includes((error as Error).name)) throw error;
        }
      }
    },
  };
}

/** An update replaces the whole definition, so what people have added to it is carried over. */
function inputOf(
  Name: string,
  { uuid, location, metadataLocation, schema }: CatalogEntry,
  old?: GlueTable,
): TableInput {
  const comments = new Map(old?.StorageDescriptor?.Columns?.map(({ Name, Comment }) => [Name, Comment]));
  const previous = old?.Parameters?.metadata_location;
  return {
    Name,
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

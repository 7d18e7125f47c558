import {
  CreateTableCommand,
  GetTableCommand,
  type GlueClient,
  type Table as GlueTable,
  type TableInput,
  UpdateTableCommand,
} from '@aws-sdk/client-glue';

const MAX_ATTEMPTS = 5;
const LOST_RACE = ['AlreadyExistsException', 'ConcurrentModificationException'];

export interface GlueDatabase {
  readonly client: Pick<GlueClient, 'send'>;
  readonly name: string;
}

export async function findTable({ client, name }: GlueDatabase, Name: string): Promise<GlueTable | undefined> {
  try {
    return (await client.send(new GetTableCommand({ DatabaseName: name, Name }))).Table;
  } catch (error) {
    if (isNotFound(error)) return undefined;
    throw error;
  }
}

/**
 * Creates a table, or replaces the very version that `define` was shown. If someone else writes in between, `define` is
 * asked again. It returns undefined to leave the table as it is.
 */
export async function upsertTable(
  database: GlueDatabase,
  Name: string,
  define: (old: GlueTable | undefined) => Omit<TableInput, 'Name'> | undefined,
): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const old = await findTable(database, Name);
    const input = define(old);
    if (!input) return;
    const request = { DatabaseName: database.name, TableInput: { ...input, Name } };
    try {
      // Glue limits the versions that it archives, and one for each commit would use them up in months.
      if (old)
        await database.client.send(new UpdateTableCommand({ ...request, VersionId: old.VersionId, SkipArchive: true }));
      else await database.client.send(new CreateTableCommand(request));
      return;
    } catch (error) {
      if (attempt === MAX_ATTEMPTS || !LOST_RACE.includes((error as Error).name)) throw error;
    }
  }
}

export function isNotFound(error: unknown): boolean {
  return error instanceof Error && error.name === 'EntityNotFoundException';
}

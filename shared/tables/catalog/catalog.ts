import type { Schema } from '../../schema/schema.ts';

/** A version of an Iceberg table, as a catalog points at it. */
export interface CatalogEntry {
  /** Tells a table from an earlier one that lay in the same place. */
  readonly uuid: string;
  readonly location: string;
  readonly version: number;
  readonly metadataLocation: string;
  readonly schema: Schema;
}

/** Where engines look tables up. It only follows: a commit is real before its catalog hears of it. */
export interface Catalog {
  /** Points the table at this version, unless it already points at a later one. The name is the one in the lake. */
  point(table: string, entry: CatalogEntry): Promise<void>;
}

import { catalogName, type TableKind } from '../../model/paths.ts';
import type { Schema } from '../../schema/schema.ts';

/** A version of a table, as a catalog has it. */
export type CatalogEntry = {
  /** Tells a table from an earlier one that lay in the same place. */
  readonly uuid: string;
  readonly location: string;
  readonly version: number;
  readonly schema: Schema;
} & ({ readonly format: 'iceberg'; readonly metadataLocation: string } | { readonly format: 'delta' });

/** Where engines look tables up. It only follows: a commit is real before its catalog hears of it. */
export interface Catalog {
  /** Points the table at this version, unless it already points at a later one. The name is the one in the lake. */
  point(table: string, entry: CatalogEntry, kind?: TableKind): Promise<void>;
}

/** Iceberg's change table has the bare name, and the views of `sql` have `___current`. */
export function registeredName(table: string, { format }: CatalogEntry, kind: TableKind): string {
  return format === 'iceberg' && kind === 'changes' ? catalogName(table) : `${catalogName(table)}___${format}_${kind}`;
}

// Athena's views as Glue holds them, and which of them it cannot hold.
import { catalogNames, type Definition, namesInViews } from './definitions.ts';
import { DIALECTS } from './dialects.ts';
import { type View, viewsOf } from './views.ts';

export const GLUE_VIEW_CHARACTERS = 409_600;
export const ATHENA_STATEMENT_BYTES = 262_144;

export interface AthenaView extends View {
  readonly name: string;
  /** As Athena and Trino store one: its query and columns as JSON, in base64, inside a comment. */
  readonly text: string;
  /** Whether Glue can hold it, and the view that it reads. */
  readonly fits: boolean;
}

export function athenaViews(database: string, definition: Definition): AthenaView[] {
  const { athena } = DIALECTS;
  const names = catalogNames(definition.table);
  const qualified = namesInViews(definition, (name) => [database, name].map(athena.identifier).join('.'));
  const views: AthenaView[] = [];
  for (const view of viewsOf(athena, qualified, definition)) {
    const columns = view.columns.map(({ name, type }) => ({ name: name.toLowerCase(), type }));
    const stored = { originalSql: view.select, catalog: 'awsdatacatalog', schema: database, columns };
    const text = `/* Presto View: ${Buffer.from(JSON.stringify(stored)).toString('base64')} */`;
    const hasSource = view.role !== 'current' || views.some(({ role, fits }) => role === 'withDeleted' && fits);
    views.push({ ...view, name: names[view.role], text, fits: hasSource && text.length <= GLUE_VIEW_CHARACTERS });
  }
  return views;
}

import { catalogName } from '../../shared/model/paths.ts';
import { DIALECTS } from '../../shared/sql/dialects.ts';

export const SUFFIXES = { log: '', withDeleted: '_with_deleted', current: '_current', history: '_history' } as const;

export type Role = keyof typeof SUFFIXES;

export const STATE_VIEW = new RegExp(`(?:${SUFFIXES.current}|${SUFFIXES.withDeleted}|${SUFFIXES.history})\\b`, 'i');

/** A table may well be called `orders_history`, and then that name is its own. */
const RESERVED = [SUFFIXES.log, SUFFIXES.withDeleted, SUFFIXES.current];

const OWN_CATALOGS = ['memory', 'system', 'temp'];
const OWN_SCHEMAS = ['information_schema', 'pg_catalog'];

/** Where a table's views stand in DuckDB. */
export interface Place {
  readonly catalog: string;
  readonly schema: string;
  readonly view: string;
  /** What to write instead of the table's own name, when that cannot be used. */
  readonly alias?: string;
}

/**
 * `shop.public.orders` is written as it reads: a catalog, a schema and a view. A name that DuckDB cannot take, or
 * cannot tell from another because it ignores case, gives way to its catalog name.
 */
export function placesOf(tables: readonly string[]): Map<string, Place> {
  const catalogs = tables
    .map((table) => table.toLowerCase().split('.'))
    .flatMap((parts) => (parts.length === 3 ? parts.slice(0, 1) : []));
  const taken = new Set<string>();
  const places = new Map<string, Place>();
  for (const table of tables) {
    const idsOf = (place: Place) => RESERVED.map((suffix) => qualified(place, suffix).toLowerCase());
    let place = natural(table, catalogs);
    for (let more = ''; !place || idsOf(place).some((id) => taken.has(id)); more += '_') {
      const alias = catalogName(table) + more;
      place = { catalog: 'memory', schema: 'main', view: alias, alias };
    }
    for (const id of idsOf(place)) taken.add(id);
    places.set(table, place);
  }
  return places;
}

/** The roles of the views that a table has. */
export function rolesOf(place: Place, all: Iterable<Place>): Role[] {
  const history = qualified(place, SUFFIXES.history).toLowerCase();
  const isTaken = [...all].some(
    (other) =>
      other.view.length === place.view.length + SUFFIXES.history.length && qualified(other).toLowerCase() === history,
  );
  return ['log', 'withDeleted', 'current', ...(isTaken ? [] : (['history'] as const))];
}

export function qualified({ catalog, schema, view }: Place, suffix = ''): string {
  return [catalog, schema, view + suffix].map(DIALECTS.duckdb.identifier).join('.');
}

function natural(table: string, catalogs: readonly string[]): Place | undefined {
  const parts = table.split('.');
  const [view = '', schema = 'main', catalog = 'memory'] = parts.toReversed();
  if (parts.length > 3 || parts.includes('') || /\p{Cc}/u.test(table)) return undefined;
  const [first = '', second = ''] = parts.slice(0, -1).map((part) => part.toLowerCase());
  if ([...OWN_CATALOGS, ...OWN_SCHEMAS].includes(first) || OWN_SCHEMAS.includes(second)) return undefined;
  if (parts.length === 3 && first === 'main') return undefined;
  // DuckDB refuses `shop.orders` when `shop` is both a schema and a catalog.
  if (parts.length === 2 && catalogs.includes(first)) return { catalog: schema, schema: 'main', view };
  return { catalog, schema, view };
}

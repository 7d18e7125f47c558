import type { TableFormat } from '../model/paths.ts';
import { openDelta } from './delta/table.ts';
import { openIceberg } from './iceberg/table.ts';
import type { Site, Table } from './table.ts';

/** Each opens the latest version of a table. */
export const OPEN: Readonly<Record<TableFormat, (site: Site) => Promise<Table>>> = {
  iceberg: openIceberg,
  delta: openDelta,
};

import type { TableFormat } from '../model/paths.ts';
import { openDelta } from './delta/table.ts';
import { openIceberg } from './iceberg/table.ts';
import type { TableLocation, TableVersion } from './table.ts';

/** Each opens the latest version of a table. */
export const OPEN_TABLE: Readonly<Record<TableFormat, (location: TableLocation) => Promise<TableVersion>>> = {
  iceberg: openIceberg,
  delta: openDelta,
};

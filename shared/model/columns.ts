/** The columns that Lakemark adds to a row. */
export const COLUMN = {
  meta: '_meta',
  publishedAt: 'flow_published_at',
  operation: '__artie_operation',
  updatedAt: '__artie_updated_at',
  dbUpdatedAt: '__artie_db_updated_at',
  delete: '__artie_delete',
  onlySetDelete: '__artie_only_set_delete',
  fullSourceTableName: '__artie_full_source_table_name',
  sourceMetadata: '__artie_source_metadata',
  extraMetadata: '__meta',
  key: '__key',
  /** Only in tables and views: values that do not fit their column. */
  rescued: '_rescued',
  /** Only in paths, from where engines read it as a column. */
  partition: 'lakemark_date',
} as const;

/** The columns that flags turn on, with their types in a table. */
export const OPTIONAL_COLUMNS: ReadonlyMap<string, 'string' | 'timestamp' | 'boolean' | 'variant' | 'binary'> = new Map(
  [
    [COLUMN.operation, 'string'],
    [COLUMN.updatedAt, 'timestamp'],
    [COLUMN.dbUpdatedAt, 'timestamp'],
    [COLUMN.delete, 'boolean'],
    [COLUMN.onlySetDelete, 'boolean'],
    [COLUMN.fullSourceTableName, 'string'],
    [COLUMN.sourceMetadata, 'variant'],
    [COLUMN.extraMetadata, 'variant'],
    [COLUMN.key, 'binary'],
  ],
);

/** They tell of one change, so a row of current state does not take them from its last. */
export const DELETE_MARKS: readonly string[] = [COLUMN.delete, COLUMN.onlySetDelete];

/** In a table or a view. Further names stay in `_rescued`: a stream may use its names as data. */
export const MAX_COLUMNS = 1000;

/** The key of a row that stands for a whole object (`objectsAsRows`). It is an ordinary column. */
export const OBJECT_COLUMN = '_object';

export const DMS_OPERATION_COLUMN = 'Op';

/** The names that tools and people give a column of operations. */
export const OPERATION_NAME =
  /^(?:_*(?:cdc_)?(?:op|operation|change)(?:_?type)?|metadata\$action|header__change_oper)$/i;

/** May be named in `primaryKey`, for shards that share ids. */
export const TAG_KEY = '_meta.source.tag';

/** Joins the key of a MongoDB collection when it is read. */
export const ID_TYPE_KEY = '_meta.source.idType';

const METADATA_COLUMNS: ReadonlySet<string> = new Set(Object.values(COLUMN));

/** Case is ignored, as engines ignore it. These names are reserved whether or not their flag is on. */
export function isMetadataColumn(name: string): boolean {
  return METADATA_COLUMNS.has(name.toLowerCase());
}

/** What MySQL's and PostgreSQL's exports write for null, if not an empty cell. */
export const NULL_CELLS = ['\\N', 'NULL'];

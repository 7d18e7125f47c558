import * as z from 'zod';
import { COMPRESSIONS } from '../model/paths.ts';
import type { EpochUnit } from '../model/types.ts';
import { parsePublishedAt } from '../model/uuid.ts';
import { compile, ExpressionError } from './expression.ts';

const INPUT_FORMATS = ['auto', 'plain', 'estuary', 'debezium', 'dms', 'dynamodb', 'maxwell', 'canal'] as const;

export type InputFormat = (typeof INPUT_FORMATS)[number];

/** A type for `columnTypes`. */
export type ColumnType =
  | 'string'
  | 'boolean'
  | 'long'
  | 'double'
  | 'date'
  | 'date:epoch_days'
  | `timestamp${'' | '_ntz'}${'' | `:${Exclude<EpochUnit, 'epoch_days'>}`}`
  | 'binary'
  | 'variant'
  | `decimal(${number},${number})${'' | ':base64'}`;

const COLUMN_TYPE =
  /^(?:string|boolean|long|double|date(?::epoch_days)?|timestamp(?:_ntz)?(?::epoch_[mun]?s)?|binary|variant|decimal\((\d\d?),(\d\d?)\)(?::base64)?)$/;

const onOff = z
  .union([z.boolean(), z.enum(['true', 'false'])], { error: 'must be true or false' })
  .transform((value) => value === true || value === 'true');
const name = z.string({ error: 'must be text' }).min(1, 'must not be empty');
const names = z.array(name, { error: 'must be a list of column names, such as ["id"]' });
const someNames = names.min(1, 'must name a column; leave the flag out to turn it off');
const time = z
  .string()
  .refine(parsePublishedAt, 'must be a date, or a time with its zone, such as 2026-01-31T08:00:00Z')
  .transform((text) => parsePublishedAt(text) as string);
const columnType = z
  .string()
  .regex(
    COLUMN_TYPE,
    'must be string, boolean, long, double, date, timestamp, timestamp_ntz, binary, variant or decimal(P,S); or date:epoch_days, decimal(P,S):base64, or a timestamp with :epoch_s, :epoch_ms, :epoch_us or :epoch_ns',
  )
  .refine((type) => {
    const [, precision = '1', scale = '0'] = COLUMN_TYPE.exec(type) ?? [];
    return Number(precision) >= 1 && Number(precision) <= 38 && Number(scale) <= Number(precision);
  }, 'needs a precision from 1 to 38, and a scale that is no larger')
  .transform((type) => type as ColumnType);
const encoding = name.transform((label, context) => {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    context.addIssue('must name an encoding, such as utf-8, windows-1250 or shift_jis');
    return z.NEVER;
  }
});
// Flags are read as JavaScript numbers, so one that a double may have rounded must be written as text.
const constant = z
  .union([z.string(), z.boolean(), z.null(), z.number()], { error: 'must be text, a number, true, false or null' })
  .refine(
    (value) => typeof value !== 'number' || Number.isSafeInteger(value) || String(value).length <= 15,
    'is a number that may have been rounded: write a long one as text',
  );

/** Of this type, unless that depends on the row. */
const expression = (type?: string, example = 'row.total > 100') =>
  z.string({ error: `must be a CEL expression as text, such as "${example}"` }).superRefine((source, context) => {
    try {
      const given = compile(source).type;
      if (type && given !== type && given !== 'dyn') context.addIssue(`must give a ${type}, but gives ${given}`);
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      context.addIssue(error.message);
    }
  });

/** What can be set for all tables, and overridden for some. */
const tableFlags = z.strictObject({
  softDelete: onOff.describe('Adds `__artie_delete` and `__artie_only_set_delete`, and keeps the values of a delete.'),
  historyMode: onOff.describe('Adds `__artie_operation`, `__artie_updated_at` and `__artie_db_updated_at`.'),
  includeFullSourceTableName: onOff.describe('Adds `__artie_full_source_table_name`.'),
  includeSourceMetadata: onOff.describe('Adds `__artie_source_metadata`.'),
  staticColumns: z.record(name, constant).describe('Columns with the same value on every row.'),
  persistExtraMetadata: onOff.describe('Adds `__meta`. Needs `variantTypeEnabled` and `tableEvolveSchemaEnabled`.'),
  persistKey: onOff.describe('Adds `__key`. Needs `tableEvolveSchemaEnabled`.'),
  variantTypeEnabled: onOff.describe(
    'Tables store nested values as Variant, not as JSON text. With Iceberg it needs `allowIcebergV3`.',
  ),
  tableEvolveSchemaEnabled: onOff.describe(
    'Tables gain columns as events do, and widen their numbers. When off, such values go to `_rescued`.',
  ),
  allowIcebergV3: onOff.describe('Iceberg format 3, not 2. It cannot be undone, and Athena cannot read it.'),
  tableFormats: z
    .array(z.enum(['iceberg', 'delta']), { error: 'must be a list, such as ["iceberg"]' })
    .transform((formats) => [...new Set(formats)])
    .describe('The tables that compaction keeps beside the log.'),
  currentTables: onOff.describe(
    'Compaction also keeps a table with one row for each key. Needs `tableFormats`, and turns `sourceTypes` on.',
  ),
  keepDeletedRows: onOff.describe(
    'Deleted rows stay in a current table, with their last values and `__artie_delete` true.',
  ),
  notBefore: time
    .optional()
    .describe('Change tables take only rows published at or after this time. The log keeps all.'),
  notAfter: time.optional().describe('Change tables take only rows published before this time. The log keeps all.'),
  sourceTypes: onOff.describe('Columns take the types that the source declares, in views and tables alike.'),
  columnTypes: z
    .record(name, columnType)
    .describe(
      'Types of columns, in place of the declared or inferred ones: `string`, `boolean`, `long`, `double`, `date`, `timestamp`, `timestamp_ntz`, `binary`, `variant` or `decimal(P,S)`. Encoded values are read by `date:epoch_days`, `decimal(P,S):base64`, and a timestamp with `:epoch_s`, `:epoch_ms`, `:epoch_us` or `:epoch_ns`.',
    ),
  sourceTag: name.optional().describe('Fills `_meta.source.tag` where the event has none.'),
  sourceDatabase: name.optional().describe('Fills `_meta.source.db` where the event has none. It renames no table.'),
  primaryKey: someNames
    .optional()
    .describe('The key columns. `_meta.source.tag` may be one, for shards that share ids.'),
  allowRepeatedKeys: onOff.describe(
    'Several rows of the source share a `primaryKey` on purpose, and the last change wins.',
  ),
  epoch: z
    .int({ error: 'must be a whole number, 0 or more' })
    .min(0, 'must be a whole number, 0 or more')
    .describe(
      'Rows of a later epoch sort after all earlier ones. `lakemark resync` raises it, and the lake keeps a table from going back.',
    ),
  skip: onOff.describe("The table's events are counted and not written."),
  renameColumns: z.record(name, name).describe('Old names to new. It also applies to rows that are already written.'),
  deleteWhen: expression('bool').optional().describe('An expression that makes a plain row a delete.'),
  orderBy: someNames.optional().describe('The columns that give the order of plain rows, in place of their arrival.'),
  where: expression('bool')
    .optional()
    .describe("An expression. Only rows for which it holds are in the table's state."),
  routeTo: expression('string', "'orders_' + row.region")
    .optional()
    .describe("An expression that gives the name of each row's table."),
  computedColumns: z.record(name, expression()).describe('Names to expressions.'),
  renamedFrom: z
    .array(name, { error: 'must be a list of table names, such as ["shop.orders"]' })
    .describe("In one table's rule: its earlier names at the source, whose rows are read as its own."),
  includeColumns: someNames.optional().describe('Only these columns are written.'),
  excludeColumns: names.describe('These columns, or paths such as `prefs.phone`, are never written.'),
  hashColumns: names.describe('These columns or paths are written as hex SHA-256, or as an HMAC if there is a secret.'),
  compression: z
    .enum(COMPRESSIONS)
    .describe('How log objects are stored. With `zstd`, so are Parquet files, which otherwise have gzip.'),
  asSnapshot: onOff.describe('Plain rows from files and objects are snapshot rows, which any streamed change beats.'),
  objectsAsRows: onOff.describe('Each object is one row keyed by `_object`, and its removal is a delete.'),
  csvColumns: someNames.optional().describe('The column names of CSV files that have no header.'),
  csvHeader: onOff.optional().describe('Whether CSV files have a header, in place of the guess.'),
  csvNull: z
    .string({ error: 'must be text' })
    .optional()
    .describe("The cell that means null, such as DMS's `NULL`. It may be empty. In quotes it is text."),
  csvQuotedNull: onOff
    .optional()
    .describe('Whether `csvNull` is null in quotes too, for writers that quote every cell.'),
  encoding: encoding
    .optional()
    .describe('The encoding of text files that have no byte-order mark, such as `windows-1250`.'),
  tombstonesAsDeletes: onOff.describe('For plain and flattened streams: an empty message with a key is a delete.'),
  partialUpdates: onOff.describe('A column that an update leaves out keeps its value, as with minimal row images.'),
  nullMeansUnchanged: names
    .optional()
    .describe('These columns, or `*` for all, keep their values when an update has null for them or leaves them out.'),
});

const tableRule = tableFlags.partial().extend({ name: name.optional().describe("The table's name in the lake.") });

/** The one definition of the flags, behind SSM, files, the construct's props and the reference in the docs. */
export const flagsSchema = tableFlags
  .extend({
    $schema: z.string().describe('Where an editor finds this schema.'),
    inputFormat: z.enum(INPUT_FORMATS).describe('The producer. An event of another shape is quarantined. Global only.'),
    defaultTable: name.describe('The table of events that name none. Global only.'),
    tableFolders: z
      .int({ error: 'must be a whole number, 1 or more' })
      .min(1, 'must be a whole number, 1 or more')
      .describe(
        "How many of an object's nearest folders name its table: 2 gives DMS's `schema.table`. Without it, 1. Global only.",
      ),
    tables: z
      .record(name, tableRule)
      .describe(
        'Overrides by table name or `*` pattern; `name` renames. The more exact rule wins, but excluded, hashed, renamed and computed columns add up.',
      ),
  })
  .partial();

/** Flags as a user writes them. */
export type FlagsInput = z.input<typeof flagsSchema>;

export type TableRule = z.output<typeof tableRule>;

/** The flags in force for one table. Times are in the form of `flow_published_at`. */
export type TableFlags = Readonly<z.output<typeof tableFlags>>;

/** Valid flags, with their defaults. */
export interface Flags extends TableFlags {
  readonly inputFormat: InputFormat;
  readonly defaultTable?: string | undefined;
  readonly tableFolders?: number | undefined;
  readonly tables: Readonly<Record<string, TableRule>>;
}

export const DEFAULT_FLAGS: Flags = {
  softDelete: true,
  historyMode: false,
  includeFullSourceTableName: false,
  includeSourceMetadata: false,
  staticColumns: {},
  persistExtraMetadata: false,
  persistKey: false,
  variantTypeEnabled: false,
  tableEvolveSchemaEnabled: true,
  allowIcebergV3: false,
  tableFormats: [],
  currentTables: false,
  keepDeletedRows: false,
  sourceTypes: false,
  columnTypes: {},
  allowRepeatedKeys: false,
  epoch: 0,
  skip: false,
  renameColumns: {},
  computedColumns: {},
  renamedFrom: [],
  excludeColumns: [],
  hashColumns: [],
  compression: 'gzip',
  asSnapshot: false,
  objectsAsRows: false,
  tombstonesAsDeletes: false,
  partialUpdates: false,
  inputFormat: 'auto',
  tables: {},
};

export const FLAG_NAMES: readonly string[] = Object.keys(flagsSchema.shape);
export const TABLE_RULE_NAMES: readonly string[] = Object.keys(tableRule.shape);

// Says in SQL what state/steps.ts and state/settle.ts say in TypeScript, and the tests hold it to that. A query is a
// chain of stages, each named after what it has done to the rows of the one before. `ord` is a row's rank.
import { COLUMN, TAG_KEY } from '../model/columns.ts';
import { POSITION_CLASS } from '../model/position.ts';
import { SOURCE_FIELD } from '../model/source.ts';
import type { ViewSchema } from '../schema/view-schema.ts';
import { isSourceKey } from '../state/keys.ts';
import { type StateRules, TRANSACTION_FIELDS } from '../state/rules.ts';
import { PRODUCERS_FIELDS, RANK_PATTERN } from '../state/stamp.ts';
import { at, isIn, renamed, rowMembers } from './columns.ts';
import type { Dialect } from './dialects.ts';
import { type SqlKey, sqlKey } from './state-keys.ts';

/** The rules, and which of the stages that cost a sort are wanted. A view that outlives its facts wants all. */
export interface StatePlan {
  readonly rules: StateRules;
  readonly settlesMixedTies: boolean;
  readonly anchorsUnplaced: boolean;
  readonly sparesNewcomers: boolean;
  readonly mergesPartialRows: boolean;
}

/** What all views of one table read. */
export interface Source {
  /** The relation of its log's lines. */
  readonly lines: string;
  readonly schema: ViewSchema;
  /** Epoch milliseconds. Later changes are left out. */
  readonly asOf?: number | undefined;
  /** Epoch milliseconds. What is left of the versions that had ended by then is not the truth. */
  readonly historyFrom?: number | undefined;
}

export type Stage = readonly [name: string, select: (from: string) => string];

/**
 * The query's `WITH` clause, which ends in the stage `chosen`. Its steps have the key's columns and `STEP_COLUMNS`. Each
 * is repeated for each truncate that concerns it, of which there are `all` or the `last` of each source table.
 */
export function withSteps(
  d: Dialect,
  source: Source,
  plan: StatePlan,
  which: 'all' | 'last',
  rest: (key: SqlKey) => Stage[],
): string {
  const { lines, schema } = source;
  const key = sqlKey(d, plan.rules.key, schema);
  // Truncates are few and easy to find in the text.
  const candidates = `(SELECT line FROM ${lines} WHERE line LIKE '%"truncate":true%') AS candidates`;
  return `WITH ${[
    ...chain(candidates, [...ranking(d, source, plan, 'candidates_'), truncates(d, plan, which)]),
    ...chain(lines, [
      ...ranking(d, source, plan, ''),
      ...stepping(d, schema, key, plan.rules),
      ...(plan.settlesMixedTies ? [settling(d, key)] : []),
      ...(plan.anchorsUnplaced ? anchoring(d, key) : []),
      ...rest(key),
      ['redescribed', (from) => `SELECT *, ${d.members(at(d, 'f', COLUMN.meta))} AS meta FROM ${from}`],
      ['chosen', (from) => `SELECT *, ${d.members(at(d, 'meta', 'source'))} AS src FROM ${from}`],
    ]),
  ].join(', ')}`;
}

/** Beside `ord` and `emptied`, the ranks of the step and of its truncate. `ts` and `emptied_at` are their source times. */
const STEP_COLUMNS = 'ts, emptied_at, emptied_on, tx, mark, removes, creates, replaces, image, f';

/** A row's source time, from the map `src`. */
function sourceTime(d: Dialect): string {
  const time = `try_cast(${at(d, 'src', 'ts_ms')} AS bigint)`;
  return `CASE WHEN ${time} > 0 THEN ${time} END`;
}

/** As `isWithin` does, for a row with the maps `f` and `src`. */
export function isAsOf(d: Dialect, asOf: number): string {
  const next = new Date(asOf + 1).toISOString().slice(0, -1);
  return `coalesce(${sourceTime(d)} <= ${asOf}, ${at(d, 'f', COLUMN.publishedAt)} < '${next}')`;
}

function chain(source: string, stages: readonly Stage[]): string[] {
  return stages.map(([name, select], n) => `${name} AS (\n  ${select(stages[n - 1]?.[0] ?? source)}\n)`);
}

/** As `stampOf` does, and `withoutTwins`. */
function ranking(
  d: Dialect,
  { schema, asOf }: Source,
  { rules, settlesMixedTies }: StatePlan,
  prefix: string,
): Stage[] {
  const position = at(d, 'meta', 'position');
  const lacksProducer = PRODUCERS_FIELDS.map((name) => `${at(d, 'src', name)} IS NULL`).join(' AND ');
  const passed = rules.resyncs.map(({ since, clock, backfillsSince }) => {
    const from = backfillsSince
      ? `CASE WHEN ${lacksProducer} THEN '${backfillsSince}' ELSE '${since}' END`
      : `'${since}'`;
    const published = `${at(d, 'f', COLUMN.publishedAt)} >= ${from}`;
    return `CASE WHEN ${clock === 'source' ? `coalesce(ts >= ${Date.parse(since)}, ${published})` : published} THEN '1' ELSE '0' END`;
  });
  const withResyncs =
    passed.length > 0
      ? [d.extract('pos', '^([^-]*)'), "'.'", ...passed, d.extract('pos', '^[^-]*(.*)$')].join(' || ')
      : 'pos';
  const [tie, lacksOrder] = [d.extract('pos', RANK_PATTERN.tie), d.matches('pos', RANK_PATTERN.lacksOrder)];
  const hasTwin = `bool_or(${d.matches('pos', RANK_PATTERN.hasOrder)}) OVER (PARTITION BY ${tie}, ${at(d, 'meta', 'uuid')})`;
  const twins: Stage[] = [
    ['twinned', (from) => `SELECT *, ${lacksOrder} AND ${hasTwin} AS is_replaced FROM ${from}`],
    ['single', (from) => `SELECT * FROM ${from} WHERE NOT coalesce(is_replaced, false)`],
  ];
  const named = (name: string) => `nullif(${at(d, 'src', name)}, '')`;
  const table = rules.isRenamed ? `CAST(NULL AS ${d.text})` : `coalesce(${named('table')}, ${named('collection')})`;
  const stages: Stage[] = [
    ['parsed', (from) => `SELECT ${rowMembers(d, 'line', schema)} AS f FROM ${from}`],
    ['described', (from) => `SELECT f, ${d.members(at(d, 'f', COLUMN.meta))} AS meta FROM ${from}`],
    ['sourced', (from) => `SELECT f, meta, ${d.members(at(d, 'meta', 'source'))} AS src FROM ${from}`],
    [
      'placed',
      (from) => `SELECT *, ${sourceTime(d)} AS ts,
    CASE WHEN ${at(d, 'src', 'sequence')} LIKE '[null%' THEN ${d.replace(position, RANK_PATTERN.noLastCommit, '$1$2$2-')} ELSE ${position} END AS pos
  FROM ${from}${asOf === undefined ? '' : ` WHERE ${isAsOf(d, asOf)}`}`,
    ],
    ['resynced', (from) => `SELECT f, meta, src, ts, ${withResyncs} AS pos FROM ${from}`],
    ...(settlesMixedTies ? twins : []),
    [
      'ranked',
      (from) => `SELECT f, meta, src, ts, pos || ' ' || ${at(d, 'meta', 'uuid')} AS ord,
    ${named('tag')} AS in_shard, ${named('db')} AS in_db, ${named('schema')} AS in_schema, ${table} AS in_table
  FROM ${from}`,
    ],
  ];
  return stages.map(([name, select]) => [prefix + name, select]);
}

function truncates(d: Dialect, { rules, settlesMixedTies }: StatePlan, which: 'all' | 'last'): Stage {
  const shard = rules.key.columns.includes(TAG_KEY) ? 'in_shard' : `CAST(NULL AS ${d.text})`;
  const scope = 'in_shard, in_db, in_schema, in_table';
  const rank = settlesMixedTies
    ? settled(d, 'ord', d.matches('ord', RANK_PATTERN.lacksOrder), `${scope}, ${d.extract('ord', RANK_PATTERN.tie)}`)
    : 'ord';
  return [
    'truncates',
    (from) => `SELECT ${shard} AS of_shard, in_db AS of_db, in_schema AS of_schema, in_table AS of_table,
    max(own) AS emptied, max_by(ts, own) AS emptied_at, max_by(${at(d, 'f', COLUMN.publishedAt)}, own) AS emptied_on
  FROM (SELECT *, ${rank} AS own FROM ${from} WHERE ${is(d, 'meta', 'truncate', 'true')}) AS compared
  GROUP BY ${scope}${which === 'all' ? ', own' : ''}`,
  ];
}

/** As `StepReader` does: one step for each row, and one more for a change of key. */
function stepping(d: Dialect, schema: ViewSchema, { parts, names }: SqlKey, rules: StateRules): Stage[] {
  const kept = (k: string) => isIn(d, k, [...names, ...Object.values(COLUMN)]);
  const withoutNulls = (map: string) => d.filter(map, (_, v) => `${v} IS NOT NULL`);
  const own = parts.filter(({ column }) => !isSourceKey(column));
  const oldId = ({ id, old }: (typeof parts)[number]) => `CASE WHEN changed_${id} THEN ${old} ELSE ${id} END`;
  const oldKey = d.filter(
    'earlier',
    (k, v) =>
      `${isIn(d, k, names)} AND (${v} IS NOT NULL OR ${own.map(({ id }) => `(changed_${id} AND old_${id} IS NULL)`).join(' OR ') || 'false'})`,
  );
  const isPartial = rules.partialUpdates
    ? `(op = 'u' OR ${is(d, 'meta', 'partial', 'true')})`
    : is(d, 'meta', 'partial', 'true');
  const isReal = `${is(d, 'f', COLUMN.onlySetDelete, 'false')} AND NOT ${is(d, 'meta', 'inherited', 'true')}`;
  const table = rules.assumedTable === undefined ? 'in_table' : `coalesce(in_table, ${d.literal(rules.assumedTable)})`;
  const agrees = (part: string) => `coalesce(of_${part} = ${part === 'table' ? table : `in_${part}`}, true)`;
  return [
    [
      'events',
      (
        from,
      ) => `SELECT *, ${at(d, 'meta', 'op')} AS op, ${renamed(d, d.members(at(d, 'meta', 'key')), schema)} AS logged,
    ${rowMembers(d, `CASE WHEN NOT ${is(d, 'meta', 'op', 'c')} THEN ${at(d, 'meta', 'before')} END`, schema)} AS earlier
  FROM ${from}
  WHERE NOT ${is(d, 'meta', 'truncate', 'true')}`,
    ],
    [
      'keyed',
      (
        from,
      ) => `SELECT *, ${parts.map(({ id, value, hasChanged }) => `${value} AS ${id},\n    ${hasChanged} AS changed_${id}`).join(',\n    ')}
  FROM ${from}
  WHERE ${parts.map(({ isPresent }) => isPresent).join('\n    AND ')}`,
    ],
    [
      'rekeyed',
      (from) => `SELECT *, ${parts.map((part) => `${oldId(part)} AS old_${part.id}`).join(', ')}
  FROM ${from}
  WHERE ${parts.map(({ id }) => `${id} IS NOT NULL`).join(' OR ')}`,
    ],
    [
      'marked',
      (
        from,
      ) => `SELECT *, (${parts.map(({ id }) => `changed_${id}`).join(' OR ')}) AND (${own.map(({ id }) => `old_${id} IS NOT NULL`).join(' OR ') || 'false'}) AS moved
  FROM ${from}`,
    ],
    [
      'steps',
      (
        from,
      ) => `-- An update that changes the key also deletes the old one. A delete adds only the values that are really its own.
  SELECT ${parts.map(({ id }) => `CASE WHEN leaves THEN old_${id} ELSE ${id} END AS ${id}`).join(', ')},
    ord, ts, coalesce(emptied, '') AS emptied, emptied_at, emptied_on,
    coalesce(${TRANSACTION_FIELDS.map((name) => at(d, 'src', name)).join(', ')}) AS tx, coalesce(${at(d, 'src', SOURCE_FIELD.filter)}, '') AS mark,
    leaves OR op = 'd' AS removes,
    NOT leaves AND (op = 'c' OR moved) AS creates,
    NOT leaves AND op <> 'd' AND (op = 'c' OR moved OR NOT ${isPartial}) AS replaces,
    CASE WHEN (leaves OR op = 'd') AND earlier IS NOT NULL THEN earlier WHEN op = 'd' AND ${isReal} THEN f END AS image,
    CASE
      WHEN leaves THEN ${d.overlay(d.filter('f', kept), oldKey)}
      WHEN moved AND ${isPartial} THEN ${d.overlay(withoutNulls('earlier'), 'f')}
      WHEN op <> 'd' THEN f
      WHEN ${isReal} THEN ${withoutNulls('f')}
      WHEN earlier IS NOT NULL THEN ${d.overlay(
        d.filter('f', kept),
        d.filter('earlier', (k, v) => `${isIn(d, k, names)} AND ${v} IS NOT NULL`),
      )}
      ELSE ${d.filter('f', kept)}
    END AS f
  FROM ${from}
  JOIN (VALUES (false), (true)) AS sides (leaves) ON moved OR NOT leaves
  LEFT JOIN truncates ON (of_shard IS NULL OR of_shard = in_shard)
    AND (of_table IS NULL OR (${['db', 'schema', 'table'].map(agrees).join(' AND ')}))`,
    ],
  ];
}

/** As `tieSettler` does, among the rows of one partition. */
function settled(d: Dialect, rank: string, isMixed: string, partition: string): string {
  return `CASE WHEN ${d.matches(rank, RANK_PATTERN.hasOrder)} AND bool_or(${isMixed}) OVER (PARTITION BY ${partition}) THEN ${d.replace(rank, RANK_PATTERN.order, '$1')} ELSE ${rank} END`;
}

function settling(d: Dialect, key: SqlKey): Stage {
  const tie = (rank: string) => d.extract(rank, RANK_PATTERN.tie);
  const lacksOrder = (rank: string) => d.matches(rank, RANK_PATTERN.lacksOrder);
  const isTied = `${tie('ord')} = ${tie('emptied')}`;
  return [
    'settled',
    (from) => `SELECT ${idsOf(key)}, ${STEP_COLUMNS}, settled_ord AS ord, settled_emptied AS emptied FROM (SELECT *,
    ${settled(d, 'ord', `${lacksOrder('ord')} OR (${lacksOrder('emptied')} AND ${isTied})`, `${idsOf(key)}, ${tie('ord')}`)} AS settled_ord,
    ${settled(d, 'emptied', `${lacksOrder('ord')} AND ${isTied}`, `${idsOf(key)}, emptied`)} AS settled_emptied
  FROM ${from}) AS compared`,
  ];
}

/** As `anchored` does. */
function anchoring(d: Dialect, key: SqlKey): Stage[] {
  const ids = idsOf(key);
  const isOfClass = (ord: string, kind: number) => d.matches(ord, `^[^-]+-${kind}-`);
  const era = (ord: string) => d.extract(ord, '^([^-]*)');
  const { streamed, unpositioned } = POSITION_CLASS;
  return [
    [
      'timed',
      (from) => `SELECT *, max(greatest(
      CASE WHEN ts IS NOT NULL AND ${isOfClass('ord', streamed)} THEN ord ELSE '' END,
      CASE WHEN emptied_at <= ts AND ${isOfClass('emptied', streamed)} THEN emptied ELSE '' END
    )) OVER (PARTITION BY ${ids} ORDER BY ts) AS anchor
  FROM ${from}`,
    ],
    [
      'anchored',
      (from) => `SELECT ${ids}, emptied, ${STEP_COLUMNS},
    CASE WHEN ts IS NOT NULL AND ${isOfClass('ord', unpositioned)} AND ${era('anchor')} = ${era('ord')} THEN anchor || ' ' || ord ELSE ord END AS ord
  FROM ${from}`,
    ],
  ];
}

/** Whether a delete that follows a create in its transaction is of the row that the create displaced. */
export function showsDisplaced(d: Dialect): string {
  return `CASE WHEN mark = 'unmatched' THEN tx <> '' WHEN image IS NULL OR displaced IS NULL THEN false
      ELSE ${differences(d, 'displaced')} = 0 AND ${differences(d, 'newcomer')} > 0 END`;
}

/** How many of the values in a delete's `image` another row does not have. */
function differences(d: Dialect, row: string): string {
  return `cardinality(${d.filter('image', (k, v) => `${v} IS NOT NULL AND NOT (${isIn(d, k, Object.values(COLUMN))}) AND ${v} IS DISTINCT FROM ${d.get(row, k)}`)})`;
}

export function idsOf({ parts }: SqlKey): string {
  return parts.map(({ id }) => id).join(', ');
}

function is(d: Dialect, map: string, name: string, value: string): string {
  return `coalesce(${at(d, map, name)}, '') = '${value}'`;
}

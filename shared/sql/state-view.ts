// Says in SQL what state/ says in TypeScript, and the tests hold it to that. The query is a chain of stages, each named
// after what it has done to the rows of the one before. `ord` is a row's rank.
import { COLUMN, TAG_KEY } from '../model/columns.ts';
import { POSITION_CLASS } from '../model/position.ts';
import type { ViewSchema } from '../schema/view-schema.ts';
import { type StateRules, TRANSACTION_FIELDS } from '../state/facts.ts';
import { isSourceKey } from '../state/keys.ts';
import { PATTERN } from '../state/stamp.ts';
import { at, isIn, project, rowMembers, selectFrom } from './columns.ts';
import type { Dialect, SqlField } from './dialects.ts';
import { type SqlKey, sqlKey } from './state-keys.ts';

/** The rules, and which of the stages that cost a sort are wanted. A view that outlives its facts wants all. */
export interface StatePlan {
  readonly rules: StateRules;
  readonly settlesMixedTies: boolean;
  readonly anchorsUnplaced: boolean;
  readonly sparesNewcomers: boolean;
}

type Stage = readonly [name: string, select: (from: string) => string];

export function stateView(
  d: Dialect,
  lines: string,
  schema: ViewSchema,
  plan: StatePlan,
): { columns: SqlField[]; select: string } {
  const key = sqlKey(d, plan.rules.key, schema);
  const flags: readonly string[] = [COLUMN.delete, COLUMN.onlySetDelete];
  const deleted = { name: COLUMN.delete, sql: 'deleted', type: 'boolean' };
  const columns = [...project(d, schema).filter(({ name }) => !flags.includes(name)), deleted];

  const ranked = chain(lines, ranking(d, schema, plan, ''));
  // Truncates are few and easy to find in the text, but a mixed tie takes all rows to see.
  const candidates = `(SELECT line FROM ${lines} WHERE line LIKE '%"truncate":true%') AS candidates`;
  const truncates = plan.settlesMixedTies
    ? chain('ranked', [lastTruncates(d, plan)])
    : chain(candidates, [...ranking(d, schema, plan, 'candidates_'), lastTruncates(d, plan)]);
  const state = chain('ranked', [
    ...stepping(d, schema, key, plan.rules),
    ...(plan.anchorsUnplaced ? anchoring(d, key) : []),
    ...(plan.sparesNewcomers ? sparing(d, key) : []),
    ...merging(d, key, plan.rules),
  ]);
  return {
    columns,
    select: `WITH ${[...ranked, ...truncates, ...state].join(', ')}\n${selectFrom(d, 'chosen', schema, columns)}`,
  };
}

function chain(source: string, stages: readonly Stage[]): string[] {
  return stages.map(([name, select], n) => `${name} AS (\n  ${select(stages[n - 1]?.[0] ?? source)}\n)`);
}

/** As `stampOf` does, and the fold's `settleTies`. */
function ranking(d: Dialect, schema: ViewSchema, { rules, settlesMixedTies }: StatePlan, prefix: string): Stage[] {
  const position = at(d, 'meta', 'position');
  const passed = rules.resyncs.map(({ since, clock }) => {
    const published = `${at(d, 'f', COLUMN.publishedAt)} >= '${since}'`;
    return `CASE WHEN ${clock === 'source' ? `coalesce(ts >= ${Date.parse(since)}, ${published})` : published} THEN '1' ELSE '0' END`;
  });
  const withResyncs =
    passed.length > 0
      ? [d.extract('pos', '^([^-]*)'), "'.'", ...passed, d.extract('pos', '^[^-]*(.*)$')].join(' || ')
      : 'pos';
  const [tie, lacksOrder] = [d.extract('pos', PATTERN.tie), d.matches('pos', PATTERN.lacksOrder)];
  const hasTwin = `bool_or(${d.matches('pos', PATTERN.hasOrder)}) OVER (PARTITION BY ${tie}, ${at(d, 'meta', 'uuid')})`;
  const twins: Stage[] = [
    ['twinned', (from) => `SELECT *, ${lacksOrder} AND ${hasTwin} AS is_replaced FROM ${from}`],
    ['single', (from) => `SELECT * FROM ${from} WHERE NOT coalesce(is_replaced, false)`],
  ];
  const isMixed = `bool_or(${lacksOrder}) OVER (PARTITION BY ${tie})`;
  const settled = `CASE WHEN ${d.matches('pos', PATTERN.hasOrder)} AND ${isMixed} THEN ${d.replace('pos', PATTERN.order, '$1')} ELSE pos END`;
  const time = `try_cast(${at(d, 'src', 'ts_ms')} AS bigint)`;
  const named = (name: string) => `nullif(${at(d, 'src', name)}, '')`;
  const stages: Stage[] = [
    ['parsed', (from) => `SELECT ${rowMembers(d, 'line', schema)} AS f FROM ${from}`],
    ['described', (from) => `SELECT f, ${d.members(at(d, 'f', COLUMN.meta))} AS meta FROM ${from}`],
    ['sourced', (from) => `SELECT f, meta, ${d.members(at(d, 'meta', 'source'))} AS src FROM ${from}`],
    [
      'placed',
      (from) => `SELECT *, CASE WHEN ${time} > 0 THEN ${time} END AS ts,
    CASE WHEN ${at(d, 'src', 'sequence')} LIKE '[null%' THEN ${d.replace(position, PATTERN.noLastCommit, '$1$2$2-')} ELSE ${position} END AS pos
  FROM ${from}`,
    ],
    ['resynced', (from) => `SELECT f, meta, src, ts, ${withResyncs} AS pos FROM ${from}`],
    ...(settlesMixedTies ? twins : []),
    [
      'ranked',
      (
        from,
      ) => `SELECT f, meta, src, ts, ${settlesMixedTies ? settled : 'pos'} || ' ' || ${at(d, 'meta', 'uuid')} AS ord,
    ${named('tag')} AS in_shard, ${named('db')} AS in_db, ${named('schema')} AS in_schema, coalesce(${named('table')}, ${named('collection')}) AS in_table
  FROM ${from}`,
    ],
  ];
  return stages.map(([name, select]) => [prefix + name, select]);
}

function lastTruncates(d: Dialect, { rules }: StatePlan): Stage {
  const shard = rules.key.columns.includes(TAG_KEY) ? 'in_shard' : `CAST(NULL AS ${d.text})`;
  return [
    'truncates',
    (from) => `SELECT ${shard} AS of_shard, in_db AS of_db, in_schema AS of_schema, in_table AS of_table,
    max(ord) AS emptied, max_by(ts, ord) AS emptied_at
  FROM ${from}
  WHERE ${is(d, 'meta', 'truncate', 'true')}
  GROUP BY in_shard, in_db, in_schema, in_table`,
  ];
}

/** As the fold does: one step for each row, and one more for a change of key. A step that several truncates concern is repeated. */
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
      (from) => `SELECT *, ${at(d, 'meta', 'op')} AS op, ${d.members(at(d, 'meta', 'key'))} AS logged,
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
    ord, ts, coalesce(emptied, '') AS emptied, emptied_at,
    coalesce(${TRANSACTION_FIELDS.map((name) => at(d, 'src', name)).join(', ')}) AS tx,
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

/** As the fold's `anchored` does. */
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
      (from) => `SELECT ${ids}, emptied, tx, removes, creates, replaces, image, f,
    CASE WHEN ts IS NOT NULL AND ${isOfClass('ord', unpositioned)} AND ${era('anchor')} = ${era('ord')} THEN anchor || ' ' || ord ELSE ord END AS ord
  FROM ${from}`,
    ],
  ];
}

/** As `KeyHistory.removesDisplaced` does. */
function sparing(d: Dialect, key: SqlKey): Stage[] {
  const ids = idsOf(key);
  const tie = (ord: string) => d.extract(ord, PATTERN.tie);
  const ofLast = (value: string, condition: string) =>
    `max_by(${value}, CASE WHEN ${condition} THEN ord END) OVER (PARTITION BY ${ids})`;
  const differences = (row: string) =>
    `cardinality(${d.filter('image', (k, v) => `${v} IS NOT NULL AND NOT (${isIn(d, k, Object.values(COLUMN))}) AND ${v} IS DISTINCT FROM ${d.get(row, k)}`)})`;
  return [
    [
      'started',
      (
        from,
      ) => `SELECT *, ${last(key, 'replaces')} AS started, ${last(key, 'NOT removes')} AS written, ${last(key, 'removes')} AS removed,
    ${ofLast("CASE WHEN creates THEN coalesce(tx, '') ELSE '' END", 'replaces')} AS created_in,
    ${ofLast('f', 'replaces')} AS newcomer
  FROM ${from}`,
    ],
    [
      'paired',
      (from) => `SELECT *, ${ofLast('f', `replaces AND ${tie('ord')} <> ${tie('started')}`)} AS displaced FROM ${from}`,
    ],
    [
      'spared',
      (from) => `SELECT ${ids}, ord, emptied, removes, creates, replaces, f
  FROM ${from}
  WHERE NOT CASE
    WHEN removes AND tx = created_in AND image IS NOT NULL AND displaced IS NOT NULL
      AND ${tie('ord')} = ${tie('removed')} AND ord > started AND (written = started OR written > removed)
    THEN ${differences('displaced')} = 0 AND ${differences('newcomer')} > 0
    ELSE false
  END`,
    ],
  ];
}

/** As `KeyHistory.settle` does: it keeps the steps that count, and overlays them. */
function merging(d: Dialect, key: SqlKey, { nullMeansUnchanged }: StateRules): Stage[] {
  const ids = idsOf(key);
  const lasts = (k: string) =>
    nullMeansUnchanged.includes('*')
      ? `NOT (${isIn(d, k, Object.values(COLUMN))})`
      : isIn(d, `lower(${k})`, nullMeansUnchanged);
  const hasLasting = nullMeansUnchanged.length > 0;
  const values = hasLasting
    ? `CASE WHEN ord < last_start THEN ${d.filter('f', (k, v) => `${lasts(k)} AND ${v} IS NOT NULL AND NOT removes`)} ELSE ${d.filter('f', (k, v) => `NOT (${lasts(k)}) OR ${v} IS NOT NULL`)} END`
    : 'f';
  return [
    [
      'bounded',
      (
        from,
      ) => `-- The truncate that counts is that of the last write's table. Two spaces sort before all that can follow a rank.
  SELECT ${ids}, ord, removes, f,
    ${last(key, 'replaces')} AS last_start,${hasLasting ? `\n    ${last(key, 'creates')} AS last_create,` : ''}
    ${last(key, 'NOT removes')} AS last_write,
    greatest(${last(key, 'removes')},
      coalesce(max_by(emptied, CASE WHEN NOT removes THEN ord || '  ' || emptied END) OVER (PARTITION BY ${ids}), '')) AS last_removal
  FROM ${from}`,
    ],
    [
      'merged',
      (from) => `SELECT ${d.overlayAll(values, 'ord')} AS f, max(last_removal) > max(last_write) AS deleted
  FROM ${from}
  WHERE ord >= ${hasLasting ? 'last_create' : 'last_start'} AND (ord > last_removal OR last_removal > last_write)
  GROUP BY ${ids}`,
    ],
    ['redescribed', (from) => `SELECT *, ${d.members(at(d, 'f', COLUMN.meta))} AS meta FROM ${from}`],
    ['chosen', (from) => `SELECT *, ${d.members(at(d, 'meta', 'source'))} AS src FROM ${from}`],
  ];
}

/** The highest rank among the key's steps that meet a condition. */
function last(key: SqlKey, condition: string): string {
  return `coalesce(max(CASE WHEN ${condition} THEN ord END) OVER (PARTITION BY ${idsOf(key)}), '')`;
}

function idsOf({ parts }: SqlKey): string {
  return parts.map(({ id }) => id).join(', ');
}

function is(d: Dialect, map: string, name: string, value: string): string {
  return `coalesce(${at(d, map, name)}, '') = '${value}'`;
}

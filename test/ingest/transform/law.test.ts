// The law: the state of an enriched table equals the enrichment of the source's state. Where an event lacks what that
// needs, it must be said, and each enrichment here lists the producers for which that may happen.
import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { listTables } from '../../../shared/log/read.ts';
import { cellsOf, cellsOfState, limitTo, readCurrent, TINY } from '../../compaction/current/read.ts';
import { lakeWith } from '../../compaction/lake.ts';
import { attempts, play } from '../../state/history.ts';
import { PRODUCERS } from '../../state/producers.ts';
import { doubtsOf, queryLines, stateLines } from '../../state/read.ts';
import { PUBLISHED, record } from '../../support/lake.ts';

const RUNS = Number(process.env.RUNS ?? 3);

/** One for each way of sending images: whole, none, the key alone, or what changed; and of leaving values out. */
const SOME = [
  'Estuary PostgreSQL',
  'Estuary SQL Server CDC',
  'Debezium PostgreSQL',
  'Debezium MySQL',
  'Debezium MongoDB',
  'DMS',
  'Maxwell',
  'Canal',
];
const NAMES = process.env.RUNS ? Object.keys(PRODUCERS) : SOME;

const low = (row) => Number(row.n) < 50;
const only = (keep) => (row) => (keep(row) ? ['t', row] : undefined);
const isPartial = (name) => /Estuary PostgreSQL|Debezium PostgreSQL$|Debezium MongoDB/.test(name);
const lacksImages = (name) => !/Canal|Maxwell|Debezium (?:MySQL|Oracle|SQL)/.test(name);
const DOC = 'row.?doc.orValue(null)';

/** `enrich` gives the table and the row for a row of the source's state. */
const ENRICHMENTS = {
  skip: { flags: { skip: true }, enrich: () => undefined },
  where: { flags: { where: 'int(row.n) < 50' }, enrich: only(low) },
  'where, on a value that updates leave out': {
    flags: { where: `${DOC} != 'long'` },
    enrich: only(({ doc }) => doc !== 'long'),
    mayRefuse: (name) => PRODUCERS[name].toast,
  },
  computedColumns: {
    flags: {
      computedColumns: {
        twice: 'int(row.n) * 2',
        n: 'int(row.n) + 1',
        loud: `${DOC} == null ? dyn(null) : row.doc + '!'`,
      },
    },
    enrich: (row) => [
      't',
      { ...row, twice: row.n * 2, n: Number(row.n) + 1, loud: row.doc === null ? null : `${row.doc}!` },
    ],
  },
  renameColumns: {
    flags: { renameColumns: { id: 'pk', _id: 'pk', doc: 'text' } },
    enrich: ({ id, doc, n }) => ['t', { pk: id, text: doc, n }],
  },
  'routeTo, with its tables listed': {
    flags: { routeTo: "int(row.n) < 50 ? 'low' : 'high'" },
    enrich: (row) => [low(row) ? 'low' : 'high', row],
  },
  'routeTo, with names made of values': {
    flags: { routeTo: "'t' + string(int(row.n) / 50)" },
    enrich: (row) => [low(row) ? 't0' : 't1', row],
    mayRefuse: (name) => lacksImages(name) || PRODUCERS[name].truncates,
  },
  'paths in column rules': {
    flags: { computedColumns: { o: "{'a': int(row.n), 'b': 1}" }, excludeColumns: ['o.b'] },
    enrich: (row) => ['t', { ...row, o: JSON.stringify({ a: Number(row.n) }) }],
  },
  'a transform': {
    transform: async (row) => {
      if (!('n' in row)) return undefined;
      return low(row) ? { twice: row.n * 2, n: Number(row.n) + 1 } : null;
    },
    enrich: (row) => (low(row) ? ['t', { ...row, twice: row.n * 2, n: Number(row.n) + 1 }] : undefined),
  },
  'all at once': {
    flags: {
      renameColumns: { n: 'm' },
      where: 'int(row.m) % 3 != 0',
      routeTo: "int(row.n) < 50 ? 'low' : 'high'",
      computedColumns: { twice: 'int(row.m) * 2' },
    },
    transform: (row) => ('twice' in row ? { more: row.twice + 1 } : undefined),
    enrich: ({ n, ...row }) =>
      n % 3 === 0 ? undefined : [n < 50 ? 'low' : 'high', { ...row, m: n, twice: n * 2, more: n * 2 + 1 }],
  },
};

beforeAll(() => limitTo(TINY));

const arrivals = (records) =>
  fc.record({
    arrived: fc
      .subarray(records)
      .chain((resent) => fc.shuffledSubarray([...records, ...resent], { minLength: records.length + resent.length })),
    batchSize: fc.integer({ min: 8, max: 30 }),
    format: fc.constantFrom('iceberg', 'delta'),
    keepDeletedRows: fc.boolean(),
  });

const scenarios = (producer) =>
  attempts.chain((each) => {
    const { events, model } = play(producer, each);
    const records = events.map(({ data, key }, at) => record(data, { key, number: at, time: PUBLISHED + at }));
    return arrivals(records).map((arrival) => ({ ...arrival, model }));
  });

async function deliver({ arrived, batchSize, format, keepDeletedRows }, flags, transform) {
  const lake = lakeWith(format, { currentTables: true, keepDeletedRows, ...flags }, undefined, transform);
  for (let at = 0; at < arrived.length; at += batchSize) {
    await lake.send(arrived.slice(at, at + batchSize));
    await lake.compact();
  }
  return lake;
}

/** Each table's live rows, once its current table is seen to equal its state. */
async function tablesOf(lake, format) {
  const tables = {};
  for (const table of await listTables(lake.lake)) {
    const lines = await stateLines(lake.lake, table, lake.flags);
    const { rows } = await readCurrent(lake.lake, format, table);
    expect(cellsOf(rows)).toEqual(cellsOfState(lines, lake.flags.keepDeletedRows));
    const live = cellsOfState(lines, false).map((row) =>
      row
        .replace(/^_id=(\d+)/, 'id=$1')
        .split(' ')
        .sort()
        .join(' '),
    );
    if (live.length > 0) tables[table] = live.sort();
  }
  return tables;
}

function enriched(model, enrich) {
  const tables = {};
  for (const { deleted, ...source } of model) {
    const [table, row] = (!deleted && enrich(source)) || [];
    if (table)
      tables[table] = cellsOf([row])
        .concat(tables[table] ?? [])
        .sort();
  }
  return tables;
}

describe.each(Object.entries(ENRICHMENTS))('%s', (_, { flags, transform, enrich, mayRefuse }) => {
  test.for(NAMES)('keeps the law over histories from %s, shuffled and repeated', async (name) => {
    const producer = PRODUCERS[name];
    const rules = { tables: { '*': { name: 't', ...flags } }, ...(!producer.keyed && { primaryKey: ['id'] }) };
    const property = fc.asyncProperty(scenarios(producer), async (scenario) => {
      const lake = await deliver(scenario, rules, transform);
      const [found, expected] = [await tablesOf(lake, scenario.format), enriched(scenario.model, enrich)];
      const codes = new Set((await lake.quarantine()).map(({ code }) => code));
      if (codes.size > 0) {
        expect([[...codes], mayRefuse?.(name)]).toEqual([['incomplete_event'], true]);
        return;
      }

      expect(Object.keys(found).sort()).toEqual(Object.keys(expected).sort());
      for (const [table, rows] of Object.entries(expected)) {
        // A value that was never sent to a table cannot be in it. The rows are still the right ones.
        const isSaid =
          isPartial(name) && (await doubtsOf(lake.lake, table, lake.flags)).some((doubt) => /unchanged/.test(doubt));
        const known = (row) => (isSaid ? row.replace(/\b(?:doc|text|loud)=\S* ?/g, '').trim() : row);
        expect(found[table].map(known).sort()).toEqual(rows.map(known).sort());
      }
    });
    await fc.assert(property, { numRuns: RUNS });
  });
});

test('deleteWhen and orderBy keep the law over plain rows, shuffled and repeated', async () => {
  const plain = {
    send: ({ op, tick, before, after }) => ({
      data: JSON.stringify({
        ...(after ?? before),
        file: `log.0${Math.floor(tick / 12)}`,
        pos: 5 + (tick % 12),
        gone: op === 'd',
      }),
    }),
  };
  const flags = {
    defaultTable: 't',
    primaryKey: ['id'],
    deleteWhen: 'row.gone',
    orderBy: ['file', 'pos'],
    excludeColumns: ['file', 'pos', 'gone'],
  };
  const property = fc.asyncProperty(scenarios(plain), fc.boolean(), async (scenario, isFiltered) => {
    const lake = await deliver(scenario, { ...flags, ...(isFiltered && { where: 'row.n < 50' }) });
    const keep = isFiltered ? low : () => true;
    expect(await tablesOf(lake, scenario.format)).toEqual(enriched(scenario.model, only(keep)));
  });
  await fc.assert(property, { numRuns: 5 * RUNS });
});

test.for(['Estuary PostgreSQL', 'Debezium PostgreSQL', 'Debezium MongoDB'])(
  'the views of a filtered table from %s equal its state',
  async (name) => {
    const producer = PRODUCERS[name];
    const id = name.includes('MongoDB') ? '_id' : 'id';
    const sharded = { primaryKey: ['_meta.source.tag', id], where: `${DOC} != 'long'`, tables: { '*': { name: 't' } } };
    const lake = lakeWith('delta');
    for (const [run, { arrived }] of fc.sample(scenarios(producer), 10 * RUNS).entries()) {
      lake.flags = { ...sharded, sourceTag: String(run) };
      await lake.send(arrived.map((each) => ({ ...each, number: 100 * run + each.number })));
    }
    expect((await lake.lines()).join()).toContain('"lakemarkFilter":"unchanged"');
    const state = await stateLines(lake.lake, 't', sharded);
    const select = (view, more = '') => `SELECT ${id}, n, doc${more} FROM t_${view}`;
    const [withDeleted, versions] = await queryLines(
      lake.lake,
      [
        select('with_deleted', ', __artie_delete'),
        `${select('history', ', false AS __artie_delete')} WHERE valid_to IS NULL`,
      ],
      sharded,
    );
    expect(cellsOfState(withDeleted, true)).toEqual(cellsOfState(state, true));
    expect(cellsOfState(versions, false)).toEqual(cellsOfState(state, false));
  },
);

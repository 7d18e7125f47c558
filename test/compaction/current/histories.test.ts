import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { eventsOf } from '../../state/cases.ts';
import { attempts, play } from '../../state/history.ts';
import { PRODUCERS } from '../../state/producers.ts';
import { stateLines } from '../../state/read.ts';
import { sendAsRelease1 } from '../../state/release-1.ts';
import { PUBLISHED, record } from '../../support/lake.ts';
import { lakeWith } from '../lake.ts';
import { cellsOf, cellsOfState, limitTo, readCurrent, TINY } from './read.ts';

const RUNS = Number(process.env.RUNS ?? 3);
const ENCODINGS = [
  ['iceberg', {}],
  ['iceberg', { allowIcebergV3: true }],
  ['delta', {}],
];

beforeAll(() => limitTo(TINY));

async function expectState(lake, format) {
  const { rows } = await readCurrent(lake.lake, format, 't');
  expect(cellsOf(rows)).toEqual(cellsOfState(await stateLines(lake.lake, 't', lake.flags), lake.flags.keepDeletedRows));
}

const scenarios = (producer) =>
  attempts.chain((each) => {
    const { events } = play(producer, each);
    const records = events.map(({ data, key }, at) => record(data, { key, number: at, time: PUBLISHED + at }));
    return fc.record({
      arrived: fc
        .subarray(records)
        .chain((resent) => fc.shuffledSubarray([...records, ...resent], { minLength: records.length + resent.length })),
      batchSize: fc.integer({ min: 2, max: 9 }),
      ofRelease1: fc.nat(3),
      encoding: fc.constantFrom(...ENCODINGS),
      keepDeletedRows: fc.boolean(),
    });
  });

test.for(Object.keys(PRODUCERS))(
  'after each commit of a history from %s, shuffled and repeated, the table equals state',
  async (name) => {
    const producer = PRODUCERS[name];
    const property = fc.asyncProperty(
      scenarios(producer),
      async ({ arrived, batchSize, ofRelease1, encoding: [format, more], keepDeletedRows }) => {
        const lake = lakeWith(format, {
          ...more,
          currentTables: true,
          keepDeletedRows,
          tables: { '*': { name: 't' } },
          ...(!producer.keyed && { primaryKey: ['id'] }),
        });
        for (let at = 0; at < arrived.length; at += batchSize) {
          const batch = arrived.slice(at, at + batchSize);
          await (at === (ofRelease1 - 1) * batchSize ? sendAsRelease1(lake, batch) : lake.send(batch));
          const { tables } = await lake.attempt();
          expect(tables.flatMap(({ failures }) => failures)).toEqual([]);
          if (!tables[1].warnings.some((warning) => warning.startsWith('no key'))) await expectState(lake, format);
        }
      },
    );
    await fc.assert(property, { numRuns: RUNS });
  },
);

const CASES = [
  'compressed-binlog',
  'debezium-resnapshot',
  'dms-toast',
  'incremental-flattened',
  'maxwell-minimal',
  'mysql-failover',
  'mysql-truncate-ddl',
  'null-key-part',
  'partition-truncate',
  'pg-null-last-commit',
  'reload-own-uuids',
  'shifted-keys',
];

test.for(CASES)(
  'the case %s gives the table that state gives, one event to a commit and in either order',
  async (name) => {
    for (const isReversed of [false, true]) {
      const lake = lakeWith('delta', {
        currentTables: true,
        primaryKey: ['id'],
        nullMeansUnchanged: ['doc'],
        tables: { '*': { name: 't' } },
      });
      const records = eventsOf(name).map((data, at) => record(data, { number: at, time: PUBLISHED + at }));
      for (const each of isReversed ? records.reverse() : records) {
        await lake.send([each]);
        await lake.compact();
      }
      expect((await stateLines(lake.lake, 't', lake.flags)).length).toBeGreaterThan(0);
      await expectState(lake, 'delta');
    }
  },
);

// One lake with what tends to break SQL. DuckDB reads it in the unit tests, Spark and Trino in the interop suite.

import fc from 'fast-check';
import { writeNote } from '../../shared/log/notes.ts';
import { eventsOf } from '../state/cases.ts';
import { attempts, play } from '../state/history.ts';
import { PRODUCERS } from '../state/producers.ts';
import { sendAsRelease1 } from '../state/release-1.ts';
import { deployment, PUBLISHED, record } from '../support/lake.ts';

export const ODD_FLAGS = {
  primaryKey: ['id'],
  tables: {
    sharded: { primaryKey: ['_meta.source.tag', 'id'] },
    late: { primaryKey: ['_meta.source.tag', 'ID'] },
    hazards: { primaryKey: ['_meta.source.tag', 'id'], nullMeansUnchanged: ['doc'] },
    null_key: { primaryKey: ['id', 'k'] },
    filtered: {
      primaryKey: ['_meta.source.tag', 'pk'],
      renameColumns: { ID: 'pk', doc: "it's" },
      renamedFrom: ['former'],
    },
    names: { primaryKey: [`it's "quoted"`] },
  },
};

export const ODD_TABLES = [
  'numbers',
  'spelled',
  'names',
  'sharded',
  'late',
  'emptied',
  'hazards',
  'null_key',
  'filtered',
];

/** Together they need every stage of the state view. Each is a shard of the table `hazards`. */
const HAZARDS = [
  'shifted-keys',
  'incremental-flattened',
  'partition-truncate',
  'pg-null-last-commit',
  'mysql-failover',
  'dms-toast',
];

const NUMBERS = [
  '{"id":9007199254740993,"wide":99999999999999999999999999,"money":12345678901234567890.123456789,"tiny":0.00000001,"float":1.5e300,"mixed":1,"nested":{"Env":"a","env":0.12345678901234567890123,"list":[1,null,"x"]},"flag":true,"none":null}',
  '{"id":9007199254740992,"wide":-1,"money":1.10,"tiny":0,"float":2,"mixed":"é \\"\\\\\\n","nested":[],"flag":false}',
  '{"id":3,"mixed":{"a":1},"note":"\\"truncate\\":true 1.5 null","truncate":true}',
];

const NAMES = [
  {
    'it\'s "quoted"': 1,
    Name: 'a',
    'a.b': 1,
    'back`tick\\': 2,
    select: 3,
    f: 4,
    meta: 5,
    line: 6,
    deleted: 7,
    ü: 8,
    k: 9,
  },
  { 'it\'s "quoted"': 2, Name: 'b', name: 'c', '': 'd', 'nul\0': 'e', '${x}': 'f', 'x; --': 'g', _meta: 'h' },
];

/** `flags` give the key, which the table `late` was written without. */
export async function writeOddLake(lake = undefined) {
  const lakemark = deployment({ lake });
  const send = (name, flags, events) => {
    lakemark.flags = { ...flags, tables: { '*': { name } } };
    return lakemark.send(events);
  };
  await send('numbers', { primaryKey: ['id'] }, NUMBERS);
  await lakemark.send(NUMBERS.slice(1), { first: 1 });
  const update = (id) => `{"id":${id},"_meta":{"op":"u","source":{},"before":{"id":${id}}}}`;
  await send('spelled', { primaryKey: ['id'] }, ['1.10', '{"b":1,"a":2}'].map(update));
  await send('names', {}, NAMES);
  await send('emptied', {}, [PRODUCERS['Debezium MySQL'].send({ op: 't', tick: 0 }).data]);

  const histories = fc.sample(attempts, 8);
  for (const [name, producers, flags] of [
    ['sharded', ['Debezium PostgreSQL', 'Debezium MySQL'], { primaryKey: ['id', '_meta.source.tag'] }],
    [
      'former',
      ['Debezium PostgreSQL', 'Estuary PostgreSQL'],
      { primaryKey: ['id', '_meta.source.tag'], where: "row.doc != 'long'" },
    ],
    ['late', ['Estuary PostgreSQL', 'Maxwell'], {}],
  ]) {
    for (const [at, history] of histories.entries()) {
      const events = play(PRODUCERS[producers[at % 2]], history).events.map(({ data, key }) => record(data, { key }));
      await send(name, { ...flags, sourceTag: `shard ${at}` }, events.reverse());
    }
  }
  const shifted = { primaryKey: ['id', '_meta.source.tag'], sourceTag: 'shifted', where: "row.v != 'b'" };
  await send('filtered', { ...shifted, renameColumns: { id: 'pk' } }, eventsOf('shifted-keys'));
  await lakemark.send([{ id: 9, v: 'both names', doc: 1, "it's": 2 }]);
  await send('null_key', {}, eventsOf('null-key-part'));
  for (const sourceTag of HAZARDS) await send('hazards', { sourceTag }, eventsOf(sourceTag));
  await writeNote(lakemark.lake, 'hazards', {
    kind: 'resync',
    since: '2026-01-01T00:30:00.0000000Z',
    clock: 'source',
    backfillsSince: '2026-01-01T00:40:00.0000000Z',
  });
  const { events } = play(PRODUCERS['Debezium Oracle, in one SCN'], histories[0]);
  const tied = events.map(({ data, key }, at) => record(data, { key, number: at, time: PUBLISHED + at }));
  lakemark.flags.sourceTag = 'upgraded';
  await sendAsRelease1(
    lakemark,
    tied.filter((_, at) => at % 2 === 0),
  );
  await lakemark.send(tied.filter((_, at) => at % 2 === 1));
  return lakemark.lake;
}

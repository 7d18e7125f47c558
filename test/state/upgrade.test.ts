import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { deployment, PUBLISHED, record } from '../support/lake.ts';
import { agreedState } from './agreed.ts';
import { capture } from './cases.ts';
import { attempts, comparable, play } from './history.ts';
import { PRODUCERS } from './producers.ts';
import { queryLines, stateLines } from './read.ts';
import { asRelease1, sendAsRelease1, withoutInheritedMarks } from './release-1.ts';

const RUNS = Number(process.env.RUNS ?? 8);
const flagsFor = (producer) => ({ tables: { '*': { name: 't' } }, ...(!producer.keyed && { primaryKey: ['id'] }) });
const inOrder = (events) => events.map(({ data, key }, at) => record(data, { key, number: at, time: PUBLISHED + at }));

// For each producer, one history and the lines that commit 1e20c01 wrote for it. Never write it again.
const WRITTEN = JSON.parse(gunzipSync(readFileSync(new URL('../fixtures/release-1-rows.json.gz', import.meta.url))));

test.for(Object.keys(WRITTEN))(
  "rows from %s keep their uuids, and differ from release 1's only as these tests assume",
  async (name) => {
    const { flags, events, lines } = WRITTEN[name];
    const lakemark = deployment({ flags });
    await lakemark.send(inOrder(events));
    expect((await lakemark.lines()).map(asRelease1)).toEqual(lines.map(withoutInheritedMarks));
  },
);

test.for(Object.keys(PRODUCERS).filter((name) => !PRODUCERS[name].restarts))(
  'histories from %s give the model whichever part release 1 wrote, with any of its events replayed',
  async (name) => {
    const producer = PRODUCERS[name];
    const together = deployment().lake;
    const models = [];
    const scenarios = attempts.chain((each) => {
      const { events, model } = play(producer, each);
      const records = inOrder(events);
      return fc.record({
        model: fc.constant(model),
        records: fc.constant(records),
        cut: fc.nat(records.length),
        replayed: fc.shuffledSubarray(records),
      });
    });

    await fc.assert(
      fc.asyncProperty(scenarios, async ({ model, records, cut, replayed }) => {
        const parts = [records.slice(0, cut), records.slice(cut)];
        for (const [old, upgraded] of [parts, parts.toReversed()]) {
          const sourceTag = String(models.push(model) - 1);
          const lakemark = deployment({ flags: { ...flagsFor(producer), sourceTag } });
          // Each run has a stream of its own, or the runs would share uuids.
          const stream = { name: `run${sourceTag}` };
          await sendAsRelease1(lakemark, old, stream);
          await lakemark.send(upgraded, stream);
          for (const each of replayed.slice(0, 4)) await lakemark.send([each], stream);
          expect(comparable(await stateLines(lakemark.lake, 't'))).toEqual(model);
          for (const key of await lakemark.keys('log/')) {
            await together.put(
              key.replace('.jsonl', `${sourceTag.padStart(4, '0')}.jsonl`),
              await lakemark.lake.get(key),
            );
          }
        }
      }),
      { numRuns: RUNS },
    );

    // Only ties and missing commits take another way through the views than rows of one release do.
    if (!producer.ties && !name.includes('anew')) return;
    const sharded = { primaryKey: ['_meta.source.tag', name.includes('MongoDB') ? '_id' : 'id'] };
    const [viewed] = await queryLines(
      together,
      ['SELECT * EXCLUDE (_meta), _meta.source.tag AS run FROM t_with_deleted'],
      sharded,
    );
    for (const [run, model] of models.entries()) {
      expect(comparable(viewed.filter((line) => line.endsWith(`"run":"${run}"}`)))).toEqual(model);
    }
  },
);

test('by position alone, a replay never beats a row that release 1 wrote at the same place', async () => {
  const records = inOrder(capture('mongodb-transaction').records);
  const lakemark = deployment();
  await lakemark.send(records);
  const positions = (lines) => lines.map((line) => JSON.parse(line)._meta.position).sort();
  const lines = await lakemark.lines();
  expect(positions(lines).at(-1) < positions(lines.map(asRelease1))[0]).toBe(true);
});

test("a compressed transaction is right beside release 1's earlier and later rows", async () => {
  const { records, tables } = capture('mysql-compressed-transaction');
  const [[table, rows]] = Object.entries(tables);
  const at = (pos) => ({ ...records[0], data: records[0].data.replace(/"pos":\d+/, `"pos":${pos}`) });
  const lakemark = deployment();
  await sendAsRelease1(lakemark, [at(1), at(999_999_999)]);
  await lakemark.send(records.toReversed());
  expect(await agreedState(lakemark.lake, table)).toEqual({ rows, doubts: [] });
});

test('a compressed transaction is right once all that release 1 wrote of it has come again, and named until then', async () => {
  const { records, tables } = capture('mysql-compressed-transaction');
  const [[table, rows]] = Object.entries(tables);
  const lakemark = deployment();
  await sendAsRelease1(lakemark, inOrder(records));
  expect((await agreedState(lakemark.lake, table)).doubts).toEqual([expect.stringMatching(/row number.*--reload/)]);
  await lakemark.send(inOrder(records).toReversed());
  expect(await agreedState(lakemark.lake, table)).toEqual({ rows, doubts: [] });
});

test("documents keep their keys across the upgrade, and ids that release 1's rows cannot tell apart are warned of", async () => {
  const { records } = capture('mongodb-id-clash');
  const lakemark = deployment();
  await sendAsRelease1(lakemark, [records[6]]);
  await lakemark.send([records[7]]);
  expect(await agreedState(lakemark.lake, 'shop.clash')).toEqual({ rows: [], doubts: [] });
  await lakemark.send(records.slice(0, 2));
  expect((await agreedState(lakemark.lake, 'shop.clash')).doubts).toEqual([
    expect.stringMatching(/may be merged.*--reload/),
  ]);
});

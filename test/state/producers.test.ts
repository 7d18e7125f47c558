import fc from 'fast-check';
import { expect, test } from 'vitest';
import { deployment, PUBLISHED, record } from '../support/lake.ts';
import { attempts, comparable, play } from './history.ts';
import { PRODUCERS } from './producers.ts';
import { queryLines, stateLines } from './read.ts';

const RUNS = Number(process.env.RUNS ?? 10);

/** A history with its model, and the way in which it arrives: every event at least once, in any order. */
function scenarios(producer) {
  const shuffled = (items) => fc.shuffledSubarray(items, { minLength: items.length });
  return attempts.chain((each) => {
    const { events, model } = play(producer, each);
    return fc.record({
      model: fc.constant(model),
      arrived: fc.subarray(events).chain((resent) => shuffled([...events, ...resent])),
      batchSize: fc.integer({ min: 4, max: 40 }),
      softDelete: fc.boolean(),
      writerKnowsKey: fc.boolean(),
    });
  });
}

/** Delivers all in batches of one size, and then a stretch again that is cut elsewhere. */
async function deliver(lakemark, { arrived, batchSize }) {
  const records = arrived.map(({ data, key }, at) => record(data, { key, number: at, time: PUBLISHED + at }));
  for (let at = 0; at < records.length; at += batchSize) await lakemark.send(records.slice(at, at + batchSize));
  await lakemark.send(records.slice(Math.floor(records.length / 3)));
  expect(await lakemark.quarantine()).toEqual([]);
}

test.for(Object.keys(PRODUCERS))(
  'histories from %s, shuffled, repeated and cut anew, give the model in the fold and in DuckDB',
  async (name) => {
    const producer = PRODUCERS[name];
    const key = producer.keyed ? {} : { primaryKey: ['id'] };
    const id = name.includes('MongoDB') ? '_id' : 'id';
    // DuckDB takes longer to plan the views than the fold takes for all runs, so it gets them in one lake, as shards.
    const sharded = { primaryKey: ['_meta.source.tag', id] };
    const together = deployment().lake;
    const models = [];

    await fc.assert(
      fc.asyncProperty(scenarios(producer), async (scenario) => {
        const { model, softDelete, writerKnowsKey } = scenario;
        const sourceTag = String(models.push(model) - 1);
        const flags = { softDelete, sourceTag, tables: { '*': { name: 't' } }, ...(writerKnowsKey && key) };
        const lakemark = deployment({ flags });
        await deliver(lakemark, scenario);
        expect(comparable(await stateLines(lakemark.lake, 't', key))).toEqual(model);
        for (const each of await lakemark.keys('log/')) {
          await together.put(each.replace('.jsonl', `${sourceTag}.jsonl`), await lakemark.lake.get(each));
        }
      }),
      { numRuns: RUNS },
    );

    const select = (view) => `SELECT * EXCLUDE (_meta), _meta.source.tag AS run FROM ${view}`;
    const [withDeleted, current] = await queryLines(together, [select('t_with_deleted'), select('t_current')], sharded);
    for (const [run, model] of models.entries()) {
      const ofRun = (lines) => comparable(lines.filter((line) => line.endsWith(`"run":"${run}"}`)));
      expect(ofRun(withDeleted)).toEqual(model);
      expect(ofRun(current)).toEqual(model.filter(({ deleted }) => !deleted));
    }
  },
);

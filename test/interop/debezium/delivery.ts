import fc from 'fast-check';
import { PUBLISHED, record } from '../../support/lake.ts';

const SHARDS = 4;
const BATCH = 500;

/** Sends records through the Kinesis handler in random order over several shards, and some again in other batches. */
export async function deliverShuffled(lakemark, records) {
  const [order] = fc.sample(fc.array(fc.noBias(fc.nat()), { minLength: records.length, maxLength: records.length }), 1);
  const shuffled = [...records.keys()].sort((a, b) => order[a] - order[b]);
  const arrivals = shuffled.map((each, at) =>
    record(records[each].data, { key: records[each].key, number: at, time: PUBLISHED + at }),
  );
  for (let shard = 0; shard < SHARDS; shard++) {
    const own = arrivals.filter((_, at) => at % SHARDS === shard);
    for (let at = 0; at < own.length; at += BATCH) await lakemark.send(own.slice(at, at + BATCH), { shard });
    await lakemark.send(own.slice(BATCH / 2, 2 * BATCH), { shard });
  }
}

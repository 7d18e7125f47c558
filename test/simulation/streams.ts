// Lambda's pollers for Kinesis and Kafka, as AWS documents them. Where it promises nothing, they do the worst.
import { gzipSync } from 'node:zlib';
import { kafkaEvent, kinesisEvent } from '../../shared/ingest/sources/samples.ts';
import type { SourceEvent } from './database.ts';
import type { Invoke } from './lambda.ts';
import type { Bucket } from './s3.ts';
import type { Sim } from './world.ts';

/** A few retries stand in for the time in which records age out of a stream. No outage lasts that long. */
const RETRIES_TO_AGE_OUT = 3;

function isGivenUp(sim: Sim, retries: number): boolean {
  if (retries > 100) sim.seen.add('over 100 retries');
  return retries > sim.retryLimit || (retries > RETRIES_TO_AGE_OUT && !sim.outage);
}

/** Some records are gzipped, some hold two events, and several share a millisecond. */
function recordsOf(sim: Sim, events: SourceEvent[]) {
  const { random } = sim;
  const records = [];
  let { time } = sim.clock;
  for (let at = 0; at < events.length; ) {
    const some = events.slice(at, at + random.pick(1, 1, 1, 2));
    at += some.length;
    for (const event of some) event.published++;
    const text = some.map((event) => event.text).join('\n');
    time += random.pick(0, 0, 1, random.int(1, 8000));
    records.push({ data: random.chance(0.1) ? gzipSync(text) : text, key: some[0].key, number: records.length, time });
  }
  return records;
}

const hashOf = (key: string) => key.charCodeAt(key.length - 1) + key.length;

function giveUp(sim: Sim, failures: Bucket, info: string, event: unknown): void {
  // Lambda drops what it cannot deliver, and the bucket shares S3 with the lake.
  if (sim.outage) return;
  sim.seen.add('batch given up');
  failures.put(
    `aws/lambda/${sim.random.bytes(8).toString('hex')}`,
    JSON.stringify({ [info]: {}, payload: JSON.stringify(event) }),
  );
}

/** One shard, which is split in two on the way. Its children are read only once it is drained. */
export async function kinesis(sim: Sim, events: SourceEvent[], invoke: Invoke, failures: Bucket): Promise<void> {
  const { random } = sim;
  const bisects = random.chance(0.5);

  /** True once every record is acknowledged or in the failure bucket. False if the poller was replaced first. */
  async function deliver(shard: number, records): Promise<boolean> {
    let size = random.int(1, 12);
    for (let checkpoint = 0, retries = 0; checkpoint < records.length; ) {
      const batch = records.slice(checkpoint, checkpoint + size);
      await sim.clock.sleep(Math.max(0, batch.at(-1).time - sim.clock.time) + random.int(1, 1000));
      if (sim.strikes('poller replaced', 0.04)) return false;
      const event = kinesisEvent(batch, { name: 'changes', time: 0, shard });
      const outcome = await invoke(event);
      const reported = outcome.response?.batchItemFailures.map(({ itemIdentifier }) => itemIdentifier);
      const firstFailed = event.Records.findIndex(({ kinesis }) => reported?.includes(kinesis.sequenceNumber));
      const done = reported?.length === 0 ? batch.length : Math.max(0, firstFailed);
      if (firstFailed > 0) sim.seen.add('partial response');

      checkpoint += done;
      retries = done > 0 ? 0 : retries + 1;
      size = random.int(1, 12);
      if (!outcome.ok && bisects && batch.length > 1) {
        sim.seen.add('bisection');
        [size, retries] = [batch.length >> 1, retries - 1];
      } else if (isGivenUp(sim, retries)) {
        giveUp(sim, failures, 'KinesisBatchInfo', event);
        [checkpoint, retries] = [checkpoint + batch.length, 0];
      }
    }
    return true;
  }

  /** With a parallelization factor, a shard's checkpoint moves only when all its lanes have passed it. */
  async function poll(shard: number, records): Promise<void> {
    for (let checkpoint = 0; checkpoint < records.length; ) {
      const window = records.slice(checkpoint, checkpoint + random.int(4, 20));
      const factor = random.pick(1, 1, 2, 3);
      const lanes = Array.from({ length: factor }, (_, lane) =>
        window.filter(({ key }) => hashOf(key) % factor === lane),
      );
      const delivered = await Promise.all(lanes.map((lane) => deliver(shard, lane)));
      if (delivered.every(Boolean) && !sim.strikes('checkpoint lost', 0.1)) checkpoint += window.length;
    }
  }

  const records = recordsOf(sim, events);
  const parent = records.splice(0, random.int(0, records.length));
  await poll(0, parent);
  // Sequence numbers are unique only within a shard, so each child starts its own.
  const child = (half) =>
    records.filter(({ key }) => hashOf(key) % 2 === half).map((each, number) => ({ ...each, number }));
  await Promise.all([poll(1, child(0)), poll(2, child(1))]);
}

/** Two partitions. A batch takes some of each, and its offsets are committed together or not at all. */
export async function kafka(sim: Sim, events: SourceEvent[], invoke: Invoke, failures: Bucket): Promise<void> {
  const records = recordsOf(sim, events);
  let partitions = [0, 1].map((half) =>
    records.filter(({ key }) => hashOf(key) % 2 === half).map((each, number) => ({ ...each, number })),
  );
  for (let retries = 0; partitions.flat().length > 0; ) {
    const batch = partitions.map((waiting) => waiting.slice(0, sim.random.int(1, 5)));
    await sim.clock.sleep(Math.max(0, ...batch.flat().map(({ time }) => time - sim.clock.time)) + 500);
    const [first, second] = batch.map((some, shard) => kafkaEvent(some, { name: 'changes', time: 0, shard }));
    const event = { ...first, records: { ...first.records, ...second.records } };
    const { ok } = await invoke(event);
    if (ok ? sim.strikes('checkpoint lost', 0.1) : !isGivenUp(sim, ++retries)) continue;
    if (!ok) giveUp(sim, failures, 'KafkaBatchInfo', event);
    partitions = partitions.map((waiting, at) => waiting.slice(batch[at].length));
    retries = 0;
  }
}

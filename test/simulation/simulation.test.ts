import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { logKeyOfMarker, markerKey } from '../../shared/model/paths.ts';
import { COMMANDS } from './rewriting.ts';
import { simulate } from './schedule.ts';

test.each([1, 2, 3, 4, 5, 6, 7, 8])('schedule %i loses and repeats nothing', async (seed) => {
  expect((await simulate(seed)).objects).not.toEqual([]);
});

test.each(COMMANDS)(
  '%s, killed after a write amid ingest and compaction, loses and repeats no other row',
  async (command) => {
    const { seen } = await simulate(1, { interruption: { command, write: 9 } });
    expect(seen.get(`interrupted ${command}`)).toBe(1);
  },
);

test('a seed gives the same faults and the same lake, byte for byte, every time', async () => {
  expect(await simulate(9)).toEqual(await simulate(9));
  expect(await simulate(9)).not.toEqual(await simulate(10));
});

/** Each is what Lakemark would do with one safeguard taken out, done to its requests on their way to the lake. */
const PLANTED = {
  'acknowledging before the write': {
    symptom: /^Lost: the event/,
    put(put, key, body) {
      if (!key.startsWith('log/')) return put(key, body);
      put(key, body).catch(() => {});
      return true;
    },
  },
  'naming objects by their range of offsets': {
    symptom: /^Lost: the event/,
    from: 610,
    put(put, key, body, names) {
      if (key.endsWith('.list'))
        return put(key, Buffer.from(String(body).replace(/^\S+/gm, (own) => names.get(own) ?? own)));
      if (key.startsWith('pending/'))
        return put(markerKey(names.get(logKeyOfMarker(key)), key.split('.').at(-1)), body);
      if (!key.includes('.jsonl') || !key.startsWith('log/')) return put(key, body);
      const lines = String(key.endsWith('.gz') ? gunzipSync(body) : body)
        .trim()
        .split('\n');
      // A uuid stands for a shard and an offset in it.
      const range = [lines[0], lines.at(-1)].map((line) => JSON.parse(line)._meta.uuid).join();
      names.set(key, key.replace(/[0-9a-f]{32}/, createHash('md5').update(range).digest('hex')));
      return put(names.get(key), body);
    },
  },
  'committing again after a lost race without checking the uuids again': {
    symptom: /^Repeated: delta .* holds a uuid twice/,
    async put(put, key, body) {
      const [, folder, version] = /^(.*\/changes\/.*_delta_log\/)(\d+)\.json$/.exec(key) ?? [];
      if (!folder) return put(key, body);
      let next = Number(version);
      while (!(await put(`${folder}${String(next).padStart(20, '0')}.json`, body))) next++;
      return true;
    },
  },
  'forgetting tombstones': {
    symptom: /^The current \w+ table .* is /,
    from: 115,
    put(put, key, body) {
      if (!key.endsWith('.root')) return put(key, body);
      const root = JSON.parse(gunzipSync(body));
      return put(key, gzipSync(JSON.stringify({ ...root, segments: root.segments.filter(({ data }) => data) })));
    },
  },
};

test.each(Object.keys(PLANTED))('%s makes the simulation fail', async (name) => {
  const { symptom, from, put } = PLANTED[name];
  const plant = (lake) => {
    const real = lake.putIfAbsent.bind(lake);
    const names = new Map();
    return Object.assign(lake, { putIfAbsent: async (key, body) => put(real, key, body, names) });
  };
  await expectCaught(symptom, (seed) => simulate(seed, { plant }), from);
});

test('a limit of 100 retries makes the simulation fail', async () => {
  await expectCaught(/^Lost: the /, (seed) => simulate(seed, { retryLimit: 100 }), 35);
});

test('functions that take their epoch from the flags alone make the simulation fail', async () => {
  const plant = (lake) => {
    const get = lake.get.bind(lake);
    return Object.assign(lake, {
      get: async (key, range) => (key.startsWith('writers/') ? (await get(key)) && Buffer.from('[]') : get(key, range)),
      putIfAbsent: (
        (put) => async (key, body) =>
          key.startsWith('writers/') || put(key, body)
      )(lake.putIfAbsent.bind(lake)),
    });
  };
  await expectCaught(/^The (?:state of|uuid) |^Repeated: the event/, (seed) => simulate(seed, { plant }));
});

/** A rare fault names the seed that shows it, to save the search. If the schedules change, that goes on from there. */
async function expectCaught(symptom, faulty, from = 1) {
  const failure = (seed) =>
    faulty(seed).then(
      () => '',
      ({ message }) => message,
    );

  let seed = from;
  while (seed < from + 2000 && !symptom.test(await failure(seed))) seed++;
  expect(await failure(seed)).toMatch(symptom);
  await expect(simulate(seed)).resolves.toBeDefined();
}

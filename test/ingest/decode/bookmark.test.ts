import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeObject } from '../../../shared/ingest/decode/object.ts';
import { bytes, chunksOf, inFull, latin1, objectMessage } from './support.ts';

const soup = (start, ...tokens) =>
  fc.array(fc.constantFrom(...tokens), { maxLength: 30, size: 'max' }).map((all) => latin1(start + all.join('')));
const files = fc.oneof(
  soup('{"a":0}', ...'{}[]",:\n\n\r x\xff', '{"a":', '{"a":1}', '{"a":1}\n', '[{', '\n  ', '\xef\xbb\xbf'),
  soup('id,name\n1,a\n', ...',,""\n\n\r x1\xe9', '\xc3\xa9', '\r\n'),
);
const packings = fc.constantFrom(
  (data) => data,
  (data) => bytes('\ufeff', data),
  gzipSync,
  (data) => gzipSync(data).subarray(0, -3),
);

test('from any bookmark of any file, decoding gives exactly the events that followed it', async () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });
  const property = fc.asyncProperty(files, packings, sizes, async (content, pack, sizes) => {
    const data = pack(content);
    const bookmarks = new Map();
    async function decode(resume) {
      const decoded = [];
      const onBookmark = (bookmark) => resume || bookmarks.set(JSON.stringify(bookmark), decoded.length);
      const batches = decodeObject(chunksOf(data, sizes), objectMessage('a.csv'), { resume, onBookmark });
      for await (const batch of batches) decoded.push(...batch);
      return inFull(decoded);
    }
    const all = await decode(undefined);
    const reopen = async (start) => {
      expect(start).toBeLessThan(data.length);
      return chunksOf(data.subarray(start));
    };
    for (const [bookmark, passed] of bookmarks) {
      expect(await decode({ bookmark: JSON.parse(bookmark), reopen })).toEqual(all.slice(passed));
    }
  });
  await fc.assert(property, { numRuns: Number(process.env.FUZZ_RUNS ?? 100) });
});

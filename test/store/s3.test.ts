import { randomBytes } from 'node:crypto';
import { buffer, text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { collect } from '../../shared/model/collections.ts';
import { S3Store } from '../../shared/store/s3.ts';
import { loopbackS3 } from '../support/s3.ts';

const puts = ({ operation }) => operation === 'put';
const gets = ({ operation }) => operation === 'get';
/** More than the sockets between client and server can hold. */
const LARGE = randomBytes(24 * 1024 * 1024);

test.each([500, 503, 409])('a put that meets a %i is tried again', async (status) => {
  const { server, store, inject } = await loopbackS3();
  inject(puts, status);
  expect(await store().putIfAbsent('a', Buffer.from('x'))).toBe(true);
  expect(server.counts.put).toBe(2);
});

test('a 409 that never ends is a failure, and is never taken for a stored object', async () => {
  const { server, store } = await loopbackS3();
  server.fault = () => 409;
  await expect(store().putIfAbsent('a', Buffer.from('x'))).rejects.toThrow('ConditionalRequestConflict');
});

test('a put whose response is lost finds its own object', async () => {
  const { store, inject } = await loopbackS3();
  inject(puts, 'lost');
  expect(await store().putIfAbsent('a', Buffer.from('x'))).toBe(false);
  expect(String(await store().get('a'))).toBe('x');
});

test('a missing bucket and a refused request are outages, not absent keys', async () => {
  const { server, store } = await loopbackS3();
  await expect(store('missing').get('a')).rejects.toThrow('NoSuchBucket');
  await expect(store('missing').open('a')).rejects.toThrow('NoSuchBucket');
  server.fault = () => 403;
  await expect(store().get('a')).rejects.toThrow('AccessDenied');
  await expect(store().open('a')).rejects.toThrow('AccessDenied');
});

test('a pinned version is read after it was overwritten, with its metadata', async () => {
  const { server, store } = await loopbackS3({ versioned: true });
  const first = server.put('lake', 'a', 'first', { 'x-amz-meta-team': 'billing' });
  server.put('lake', 'a', 'second');
  const object = await store().open('a', first);
  expect(object).toMatchObject({ versionId: first.versionId, metadata: { team: 'billing' } });
  expect(await text(object.body)).toBe('first');
  expect(await store().open('a', { versionId: 'expired' })).toBe('missing');
});

test('a body that breaks off goes on from the byte that it reached', async () => {
  const { server, store, inject } = await loopbackS3();
  const content = LARGE.subarray(0, 300_000);
  await store().put('a', content);
  inject(gets, 'cut', 'cut');
  expect((await buffer((await store().open('a')).body)).equals(content)).toBe(true);
  expect(server.counts.get).toBe(3);
  inject(gets, 'cut');
  expect((await store().get('a', { start: 9, end: 200_000 })).equals(content.subarray(9, 200_000))).toBe(true);
});

test('a body that breaks off is never finished from newer content', async () => {
  const { server, store } = await loopbackS3();
  server.put('lake', 'a', 'old'.repeat(1000));
  server.fault = () => (server.counts.get === 1 ? 'cut' : void server.put('lake', 'a', 'new'.repeat(1000)));
  await expect(store().get('a')).rejects.toThrow('PreconditionFailed');
});

test('a body that does not match its checksum is an error', async () => {
  const { server, store } = await loopbackS3();
  server.put('lake', 'a', 'damaged', { 'x-amz-checksum-crc32': 'AAAAAA==' });
  await expect(store().get('a')).rejects.toThrow(/checksum/i);
});

test('a body that is left early, or closed unread, releases its connection', async () => {
  const { server, store } = await loopbackS3();
  server.put('lake', 'a', LARGE, { 'x-amz-checksum-crc32': 'AAAAAA==' });
  for await (const _ of (await store().open('a')).body) break;
  (await store().open('a')).close();
  await expect(server.idle()).resolves.toBeUndefined();
});

test('dots and empty segments in a key are not resolved', async () => {
  const { server, store } = await loopbackS3();
  await store('lake', 'p').put('../a//b', Buffer.from('x'));
  expect([...server.objects('lake').keys()]).toEqual(['p/../a//b']);
});

test('more keys than one request may name are all deleted', async () => {
  const { server, store } = await loopbackS3();
  const keys = Array.from({ length: 1001 }, (_, n) => `k${n}`);
  for (const key of keys) server.put('lake', key, '');
  await store().delete(keys);
  expect(server.objects('lake').size).toBe(0);
});

test('a delete that succeeds with an error inside is a failure', async () => {
  const store = new S3Store({ send: async () => ({ Errors: [{ Key: 'a', Code: 'AccessDenied' }] }) }, 'lake');
  await expect(store.delete(['a'])).rejects.toThrow('Could not delete s3://lake/a: AccessDenied');
});

test('an empty page is not the end of a listing', async () => {
  const pages = [{ NextContinuationToken: 'more' }, { Contents: [{ Key: 'a+b' }] }];
  const store = new S3Store({ send: async () => pages.shift() }, 'lake');
  expect(await collect(store.list(''))).toMatchObject([{ key: 'a+b' }]);
});

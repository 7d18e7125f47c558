import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { s3Handler } from '../../functions/s3/handler.ts';
import { s3Event, sqsEvent } from '../../shared/ingest/sources/samples.ts';
import { columnsOf } from '../support/events.ts';
import { deployment, PLENTY_OF_TIME, PUBLISHED } from '../support/lake.ts';
import { bridged, notified, upload } from '../support/notifications.ts';
import { loopbackS3 } from '../support/s3.ts';

const KEY = 'in/orders/dt=1/a b+c.json';
const LINES = '{"id":1}\n{"id":2}\n';
const NO_FAILURES = { batchItemFailures: [] };

const published = (event) => ({ Type: 'Notification', Message: JSON.stringify(event) });
const queued = (...events) => sqsEvent(events.map((event) => JSON.stringify(event)));

const ENVELOPES = {
  directly: (object) => s3Event(object),
  'through SQS': (object) => queued(s3Event(object)),
  'through SNS': (object) => ({ Records: [{ EventSource: 'aws:sns', Sns: published(s3Event(object)) }] }),
  'through SNS and SQS': (object) => queued(published(s3Event(object))),
  'from EventBridge': (object) => bridged(object),
  'from EventBridge with its key encoded': (object) =>
    bridged({ ...object, key: s3Event(object).Records[0].s3.object.key }),
  'from EventBridge through SQS': (object) => queued(bridged(object)),
  'from EventBridge through SNS and SQS': (object) => queued(published(bridged(object))),
};

test.each(Object.keys(ENVELOPES))(
  'an object that is announced %s gives the same rows under its real key',
  async (how) => {
    const [lakemark, direct] = [0, 1].map(() =>
      deployment({ flags: { persistExtraMetadata: true, variantTypeEnabled: true } }),
    );
    expect(await lakemark.s3(ENVELOPES[how](await upload(lakemark, KEY, gzipSync(LINES))))).toEqual(NO_FAILURES);
    await direct.s3(s3Event(await upload(direct, KEY, gzipSync(LINES))));

    const rows = await lakemark.rows('orders');
    expect(rows.map(({ id, __meta }) => [id, __meta.__source, __meta.__messageOffset])).toEqual([
      [1, `s3://landing/${KEY}`, '0'],
      [2, `s3://landing/${KEY}`, '1'],
    ]);
    expect(rows).toEqual(await direct.rows());
  },
);

test('an encoded key from EventBridge is found even if another object has that very name', async () => {
  const lakemark = deployment();
  await upload(lakemark, 'orders/a+b', '{"id":"other"}');
  const object = await upload(lakemark, 'orders/a b', '{"id":"meant"}');
  await lakemark.s3(bridged({ ...object, key: 'orders/a+b' }));
  expect(await lakemark.rows()).toMatchObject([{ id: 'meant' }]);
});

test('a repeated notification adds nothing', async () => {
  const lakemark = deployment();
  const event = s3Event(await upload(lakemark, KEY, LINES));
  await lakemark.s3(event);
  await lakemark.s3(event);
  expect(lakemark.summary()).toMatchObject({ written: 0, alreadyPresent: 2 });
});

const gone = { bucket: 'landing', key: KEY, time: PUBLISHED };

test.each([
  ['object_removed', s3Event({ ...gone, eventName: 'ObjectRemoved:Delete' })],
  ['object_removed', bridged(gone, 'Object Deleted', { reason: 'DeleteObject' })],
  ['lifecycle_expiry', s3Event({ ...gone, eventName: 'LifecycleExpiration:Delete' })],
  ['lifecycle_expiry', bridged(gone, 'Object Deleted', { reason: 'Lifecycle Expiration' })],
  ['other_notification', s3Event({ ...gone, eventName: 'ObjectTagging:Put' })],
  ['other_notification', bridged(gone, 'Object Restore Completed')],
])('a notification with nothing to read is acknowledged and counted as %s', async (reason, event) => {
  const lakemark = deployment();
  expect(await lakemark.s3(event)).toEqual(NO_FAILURES);
  expect(lakemark.summary()).toMatchObject({ read: 1, skippedByReason: { [reason]: 1 }, quarantined: 0 });
  expect(await lakemark.keys()).toEqual(['lakemark.json']);
});

test('an empty object is a counted skip', async () => {
  const lakemark = deployment();
  await notified(lakemark, 'orders/', '');
  expect(lakemark.summary().skippedByReason).toEqual({ empty_object: 1 });
});

test('an object that went before it was read is quarantined by its address', async () => {
  const lakemark = deployment();
  await lakemark.s3(s3Event(gone));
  expect(await lakemark.quarantine()).toMatchObject([
    { code: 'object_missing', scope: 'object', message: { origin: { label: `s3://landing/${KEY}` } } },
  ]);
});

test('one message that fails is handed back, and the others are stored', async () => {
  const lakemark = deployment();
  const good = JSON.stringify(s3Event(await upload(lakemark, KEY, LINES)));
  const { batchItemFailures } = await lakemark.s3(sqsEvent(['not JSON', good, '{"hello":1}']));
  expect(batchItemFailures).toEqual([{ itemIdentifier: 'm0' }, { itemIdentifier: 'm2' }]);
  expect(await lakemark.rows()).toHaveLength(2);
});

describe('against S3', () => {
  async function onS3(options = {}) {
    const s3 = await loopbackS3(options);
    const lakemark = deployment({ lake: s3.store(), flags: { persistExtraMetadata: true, variantTypeEnabled: true } });
    const handler = s3Handler({ ...lakemark.world, bucket: s3.store });
    const put = (...content) => s3Event({ ...gone, ...s3.server.put('landing', KEY, ...content) });
    return { ...s3, lakemark, put, handle: (event) => handler(event, PLENTY_OF_TIME) };
  }

  test('with versions, each content of an overwritten object is read, with its own metadata', async () => {
    const { lakemark, put, handle } = await onS3({ versioned: true });
    const events = [put('{"id":1}', { 'x-amz-meta-try': 'first' }), put('{"id":2}')];
    for (const event of events.reverse()) await handle(event);
    const rows = (await lakemark.rows()).sort((a, b) => a.id - b.id);
    expect(rows.map(({ __meta }) => __meta.__properties)).toEqual([{ try: 'first' }, {}]);
  });

  test('without versions, overwritten events are reported missing, and an overwritten row is a skip', async () => {
    const { lakemark, put, handle } = await onS3();
    const [older] = [put('{"id":1}'), put('{"id":2}')];
    await handle(older);
    expect(lakemark.summary()).toMatchObject({ written: 0, quarantinedByCode: { object_missing: 1 } });
    lakemark.flags = { objectsAsRows: true };
    await handle(older);
    expect(lakemark.summary()).toMatchObject({ written: 0, quarantined: 0, skippedByReason: { object_replaced: 1 } });
  });

  test('a refused read is thrown, or handed back to the queue, and never blamed on the data', async () => {
    const { lakemark, server, put, handle } = await onS3();
    const event = put(LINES);
    server.fault = ({ bucket }) => (bucket === 'landing' ? 403 : undefined);
    await expect(handle(event)).rejects.toThrow('AccessDenied');
    expect((await handle(queued(event))).batchItemFailures).toEqual([{ itemIdentifier: 'm0' }]);
    expect(await lakemark.keys()).toEqual(['lakemark.json']);
  });

  test('a write that fails early in a large object releases the connection that was reading it', async () => {
    const { server, put, handle } = await onS3();
    const event = put(`{"text":"${'x'.repeat(1 << 20)}"}\n`.repeat(48));
    server.fault = ({ key }) => (key.startsWith('log/') ? 403 : undefined);
    await expect(handle(event)).rejects.toThrow('AccessDenied');
    await expect(server.idle()).resolves.toBeUndefined();
  });
});

describe('objectsAsRows', () => {
  const flags = { objectsAsRows: true };
  const inOrder = async (lakemark) =>
    (await lakemark.rows()).sort((a, b) => (a._meta.position < b._meta.position ? -1 : 1));

  test("puts and removals are rows in the order of S3's sequencer, whatever order they came in", async () => {
    const lakemark = deployment({ flags });
    const object = await upload(lakemark, 'users/1.json', '{\n  "name": "Ada"\n}');
    await lakemark.s3(s3Event({ ...object, sequencer: '0100' }));
    await lakemark.s3(s3Event({ ...object, sequencer: 'FF', eventName: 'ObjectRemoved:Delete' }));
    await lakemark.s3(s3Event({ ...object, sequencer: '0A' }));

    const rows = await inOrder(lakemark);
    const whole = { _object: 'users/1.json', name: 'Ada' };
    expect(rows.map(columnsOf)).toEqual([whole, { _object: 'users/1.json' }, whole]);
    expect(rows.map(({ _meta }) => _meta.op)).toEqual(['c', 'd', 'c']);
    expect(new Set(rows.map(({ _meta }) => _meta.uuid)).size).toBe(3);
  });

  test.each([
    ['a delete marker', 1, s3Event({ ...gone, eventName: 'ObjectRemoved:DeleteMarkerCreated', versionId: 'v2' })],
    [
      'a delete marker',
      1,
      bridged({ ...gone, versionId: 'v2' }, 'Object Deleted', { 'deletion-type': 'Delete Marker Created' }),
    ],
    ['the removal of one version', 0, s3Event({ ...gone, eventName: 'ObjectRemoved:Delete', versionId: 'v1' })],
    ['lifecycle expiry', 0, s3Event({ ...gone, eventName: 'LifecycleExpiration:DeleteMarkerCreated' })],
    ['an object that went before it was read', 0, s3Event(gone)],
  ])('%s gives %i deletes', async (_, deletes, event) => {
    const lakemark = deployment({ flags });
    await lakemark.s3(event);
    expect((await lakemark.rows()).map(({ _meta }) => _meta.op)).toEqual(Array(deletes).fill('d'));
    expect(await lakemark.quarantine()).toEqual([]);
  });

  test('an empty object is no delete', async () => {
    const lakemark = deployment({ flags });
    await notified(lakemark, 'users/1.json', '');
    expect(lakemark.summary()).toMatchObject({ written: 0, skippedByReason: { empty_object: 1 } });
  });
});

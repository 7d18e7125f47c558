import { afterEach, describe, expect, test, vi } from 'vitest';
import { kafkaEvent, kinesisEvent, s3Event } from '../../../shared/ingest/sources/samples.ts';
import { RetryLater } from '../../../shared/ingest/transform/contract.ts';
import { doubtsOf, stateLines } from '../../state/read.ts';
import { columnsOf, debezium } from '../../support/events.ts';
import { deployment, PUBLISHED, record } from '../../support/lake.ts';
import { upload } from '../../support/notifications.ts';

const TOAST = '__debezium_unavailable_value';
const flags = { primaryKey: ['id'] };

async function sent(transform, events, more = {}) {
  const lakemark = deployment({ flags: { ...flags, ...more }, transform });
  await lakemark.send(events);
  return lakemark;
}

const stateOf = (lakemark) => stateLines(lakemark.lake, 'shop.public.orders');
const reasons = async (lakemark) => (await lakemark.quarantine()).map(({ code, reason }) => `${code}: ${reason}`);
const batchOf = (count) => Array.from({ length: count }, (_, id) => record({ id }));

afterEach(() => vi.useRealTimers());

test('it sees the row after the expressions, with wide integers whole, and its results become JSON', async () => {
  const transform = async (row, { op, table, transport, partial }) => ({
    next: row.id + 1n,
    seen: [typeof row.n, row.twice, op, table, transport, partial],
    at: new Date(0),
    bytes: Buffer.from('a'),
    wide: 10n ** 40n,
    unset: undefined,
  });
  const lakemark = await sent(transform, ['{"id":9007199254740993,"n":2}'], {
    computedColumns: { twice: 'row.n * 2' },
  });
  expect((await lakemark.lines())[0]).toContain(
    `"next":9007199254740994,"seen":["number",4,"c","changes","kinesis",false],"at":"1970-01-01T00:00:00.000Z","bytes":"YQ==","wide":"${10n ** 40n}","_meta"`,
  );
});

test('it can neither forge metadata nor get past column rules', async () => {
  const transform = () => ({
    _meta: { op: 'd' },
    __artie_delete: true,
    SSN: 'secret',
    email: 'secret',
    o: { x: 'secret' },
  });
  const lakemark = await sent(transform, [{ id: 1 }], { excludeColumns: ['ssn', 'o.x'], hashColumns: ['email'] });
  expect(await lakemark.rows()).toMatchObject([
    { _meta: { op: 'c', shadowed: { __artie_delete: true } }, __artie_delete: false },
  ]);
  expect((await lakemark.lines())[0]).not.toContain('secret');
});

test("a number that is passed on never gets another column's digits, and no nested value changes in place", async () => {
  const event = '{"id":1,"a":0.10000000000000000001,"b":0.10000000000000000002,"o":{"x":1}}';
  expect((await (await sent(({ a }) => ({ copy: a }), [event])).lines())[0]).toContain('"copy":0.1,');
  expect(await reasons(await sent(({ o }) => void delete o.x, [event]))).toEqual([
    expect.stringContaining('TypeError'),
  ]);
});

const itself = {};
itself.again = itself;

test.each([
  ['throws', () => Promise.reject(new RangeError('no such user secret')), 'threw RangeError: no such user secret'],
  ['changes its row in place', (row) => void Object.assign(row, { a: 1 }), 'threw TypeError'],
  ['returns a list', () => [], 'must return an object of columns, null or nothing'],
  ['returns false', () => false, 'must return an object of columns, null or nothing'],
  ['forgets an await', () => ({ a: Promise.resolve(1) }), 'gave a promise that was not awaited for "a"'],
  ['gives NaN', () => ({ a: Number.NaN }), 'gave NaN for "a"'],
  ['gives a circle', () => ({ itself }), 'holds itself'],
  ['sets the key', () => ({ ID: 5 }), 'sets the key column "ID"'],
])('one that %s quarantines that event alone, and logs no value', async (_, fault, reason) => {
  const lakemark = await sent((row) => (row.id === 1 ? fault(row) : undefined), batchOf(3));
  expect(await lakemark.quarantine()).toMatchObject([
    { code: 'transform_failed', reason: expect.stringContaining(reason) },
  ]);
  expect((await lakemark.rows()).map(({ id }) => id)).toEqual([0, 2]);
  expect(JSON.stringify(lakemark.logs)).not.toContain('secret');
});

test.for(['default', 'prepare'])('RetryLater from %s hands the batch back, and nothing is written', async (name) => {
  const module = { default: () => {}, [name]: () => Promise.reject(new RetryLater('the API is down')) };
  const lakemark = deployment({ transform: module });
  await expect(lakemark.send(batchOf(2))).rejects.toThrow('RetryLater: the API is down');
  expect(await lakemark.keys()).toEqual(['lakemark.json']);
});

test("prepare sees each table's rows once, before the transform sees any, and its failure is theirs", async () => {
  const seen = [];
  const module = {
    async prepare(rows, { table }) {
      seen.push([table, ...rows.map(({ id }) => id)]);
      if (table !== 'changes') throw new Error('no such table');
    },
    default: ({ id }) => void seen.push(id),
  };
  const lakemark = await sent(module, [{ id: 1 }, debezium('c', 1, null, { id: 2 }), { id: 3 }, { id: 4 }], {
    where: 'row.id < 4',
  });
  expect(seen).toEqual([['changes', 1, 3], ['shop.public.orders', 2], 1, 3]);
  expect(await reasons(lakemark)).toEqual([expect.stringContaining('no such table')]);
});

describe('a delete', () => {
  const row = { id: 1, email: 'a@x.org', n: 1 };

  test.each([
    ['filters it', () => null],
    ['throws', () => Promise.reject(new Error('gone'))],
    ['would unmask it', () => ({ email: 'masked' })],
  ])('is written though the transform %s', async (_, onDelete) => {
    const transform = (_, { op }) => (op === 'd' ? onDelete() : { email: 'masked' });
    const lakemark = await sent(transform, [
      debezium('c', 1, null, row, { txId: 5 }),
      debezium('d', 2, row, null, { txId: 5 }),
    ]);
    expect(await stateOf(lakemark)).toEqual(['{"id":1,"email":"masked","n":1,"__artie_delete":true}']);
    expect((await lakemark.lines()).join()).not.toContain('a@x');
  });

  test('that carries only its key is not shown to it, nor is a truncate', async () => {
    const transform = vi.fn();
    const lakemark = await sent(transform, [
      debezium('d', 1, { id: 1, email: '', n: 0 }, null),
      debezium('t', 2, null, null),
    ]);
    expect([transform.mock.calls, lakemark.summary().written]).toEqual([[], 2]);
  });
});

describe('an update that leaves out a column', () => {
  const events = [
    debezium('c', 1, null, { id: 1, n: 1, doc: 'abc' }),
    debezium('u', 2, null, { id: 1, n: 2, doc: TOAST }),
  ];
  const warnings = (lakemark) => (lakemark.summary().warnings ?? []).map(({ code }) => code);

  test('keeps what was made of that column alone, with a warning until the transform asks for it', async () => {
    const length = ({ doc }) => ({ length: doc?.length ?? null });
    const [reading, asking] = await Promise.all(
      [length, (row) => ('doc' in row ? length(row) : undefined)].map((each) => sent(each, events)),
    );
    for (const lakemark of [reading, asking]) {
      expect(await stateOf(lakemark)).toEqual(['{"id":1,"n":2,"doc":"abc","length":3,"__artie_delete":false}']);
      expect(await doubtsOf(lakemark.lake, 'shop.public.orders')).toEqual([]);
    }
    expect([reading, asking].map(warnings)).toEqual([['transform_lacked_columns'], []]);
  });

  test.each([
    ['also reads one that may have changed', ({ n, doc }) => ({ both: `${n}${doc}` })],
    ['stops at it', ({ doc }) => (doc === 'abc' ? { a: 1 } : null)],
  ])('is refused by name if the transform %s', async (_, transform) => {
    expect(await reasons(await sent(transform, events))).toEqual([
      expect.stringMatching(/^incomplete_event: The transform reads "doc"/),
    ]);
  });

  test('is refused if the transform takes all of it, and warned of if it returns a copy', async () => {
    const hashed = await sent((row) => ({ all: JSON.stringify(row) }), events);
    expect(await reasons(hashed)).toEqual([expect.stringContaining('reads the whole row')]);
    expect(warnings(await sent((row) => ({ ...row, a: 1 }), events))).toEqual(['transform_copied_row']);
  });

  test('is warned of if it does not get a column that earlier rows got', async () => {
    expect(warnings(await sent(({ n }) => (n === 1 ? { first: true } : undefined), events))).toEqual([
      'transform_left_column',
    ]);
  });
});

describe('a slow transform', () => {
  /** Each call takes a second of the invocation's time. */
  function slow(seconds) {
    let left = seconds * 1000;
    const lakemark = deployment({
      transform: () => {
        left -= 1000;
      },
    });
    const invoke = (name, event) => {
      left = seconds * 1000;
      return lakemark[name](event, { getRemainingTimeInMillis: () => left });
    };
    return { lakemark, invoke };
  }

  test('leaves Kinesis the records that it has no time for', async () => {
    const { lakemark, invoke } = slow(100);
    const event = kinesisEvent(batchOf(300), { name: 's', time: PUBLISHED });
    const { batchItemFailures } = await invoke('kinesis', event);
    const { written, read } = lakemark.summary();
    expect([written > 0 && written < 300, read]).toEqual([true, written]);
    expect(batchItemFailures).toEqual([{ itemIdentifier: event.Records[written].kinesis.sequenceNumber }]);
  });

  test('has the rest of an object queued, until each row is written once', async () => {
    const { lakemark, invoke } = slow(100);
    const object = await upload(
      lakemark,
      'in/a.jsonl',
      batchOf(300)
        .map(({ data }) => data)
        .join('\n'),
    );
    let invocations = 0;
    for (let body = JSON.stringify(s3Event(object)); body; body = lakemark.queue.shift(), invocations++)
      await invoke('s3', { Records: [{ eventSource: 'aws:sqs', messageId: 'm', body }] });
    expect(invocations).toBeGreaterThan(1);
    expect((await lakemark.rows()).map(({ id }) => id).sort((a, b) => a - b)).toEqual([...Array(300).keys()]);
  });

  test.for([
    [
      'one record',
      'kinesis',
      kinesisEvent(
        [
          record(
            batchOf(300)
              .map(({ data }) => data)
              .join('\n'),
          ),
        ],
        { name: 's', time: PUBLISHED },
      ),
    ],
    ['a batch from Kafka', 'kafka', kafkaEvent(batchOf(300), { name: 's', time: PUBLISHED })],
  ])('has the rest of %s quarantined, which cannot be handed back', async ([, name, event]) => {
    const { lakemark, invoke } = slow(100);
    expect((await invoke(name, event))?.batchItemFailures ?? []).toEqual([]);
    const { written, quarantined } = lakemark.summary();
    expect([written > 0, quarantined > 0, written + quarantined]).toEqual([true, true, 300]);
  });

  test('that never answers for one row has that row quarantined', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const hang = () => new Promise(() => setImmediate(() => vi.advanceTimersByTime(60_000)));
    const lakemark = await sent(({ id }) => (id === 1 ? hang() : { a: 1 }), batchOf(3));
    expect((await lakemark.rows()).map(columnsOf)).toEqual([0, 2].map((id) => ({ id, a: 1 })));
    expect(await reasons(lakemark)).toEqual([expect.stringContaining('did not finish within 5 seconds')]);
  });

  test('that never returns for one row has that row quarantined', async () => {
    const lakemark = await sent(({ id }) => {
      while (id === 1);
    }, batchOf(3));
    expect(lakemark.summary()).toMatchObject({ written: 2, quarantinedByCode: { transform_failed: 1 } });
  });
});

// Every producer as a writer of events, for the tests that hold for all of them. `write` takes a change
// ({ op, row, before, key, place }) and gives the event and its message key. `place` is a list of big integers, most
// significant first, each below 2 to the power of its entry in `bits`.
import { raw } from './read.ts';

const number = (value) => raw(String(value));
const hex = (value, width) => value.toString(16).padStart(width, '0');
const binlog = (file) => `mysql-bin.${String(file).padStart(6, '0')}`;
const hexLsn = (lsn) => hex(lsn, 20).replace(/(.{8})(.{8})/, '$1:$2:');
const base64Lsn = (lsn) => Buffer.from(hex(lsn, 20), 'hex').toString('base64');
const redoAddress = (log, block, byte) => ` 0x${hex(log, 6)}.${hex(block, 8)}.${hex(byte, 4)} `;
const statement = (row) => `UPDATE people SET ${JSON.stringify(row)}`;
const mapValues = (object, to) => object && Object.fromEntries(Object.entries(object).map(to));

function estuary(name, bits, source) {
  const write = ({ op, row, before, key, place }) => ({
    event: { ...row, _meta: { op, source: { schema: 'public', table: 'people', ...source(...place) }, before } },
    key,
  });
  return { name: `Estuary ${name}`, format: 'estuary', bits, write };
}

function envelope(connector, { op, row, before }, source, image = (columns) => columns) {
  return {
    before: (op === 'd' ? image(row) : before && image(before)) ?? null,
    after: op === 'd' ? null : image(row),
    source: { connector, ts_ms: 1767225600000, snapshot: 'false', db: 'shop', table: 'people', ...source },
    op,
    ts_ms: 1767225600100,
  };
}

function debezium(connector, bits, source, wrap = (value) => value) {
  const write = (change) => ({
    event: wrap(envelope(connector, change, source(change.place, change.row))),
    key: wrap(change.key),
  });
  return { name: `Debezium ${connector}`, format: 'debezium', bits, write };
}

function withSchema(payload) {
  const struct = (object) => ({
    type: 'struct',
    fields: Object.entries(object).map(([field, value]) => ({
      field,
      ...(value && typeof value === 'object' ? struct(value) : { type: 'string', optional: true }),
    })),
  });
  return { schema: struct(payload), payload };
}

const postgres = ([commit, lsn]) => ({ sequence: `["${commit}","${lsn}"]`, lsn: number(lsn) });

function dms(name, bits, streamPosition, prefixed = false) {
  const write = ({ op, row, before, key, place }) => {
    const keyValue = ['public', 'people', ...Object.values(key)].join('.');
    const metadata = {
      timestamp: '2026-01-01T00:00:00.000001Z',
      'record-type': 'data',
      operation: { c: 'insert', u: 'update', d: 'delete' }[op],
      'partition-key-value': keyValue,
      'schema-name': 'public',
      'table-name': 'people',
      'stream-position': streamPosition(...place),
      'transaction-record-id': number(place.at(-1)),
    };
    const earlier = mapValues(before, ([column, value]) => [`BI_${column}`, value]);
    const event = prefixed ? { data: { ...row, ...earlier }, metadata } : { data: row, previous: before, metadata };
    return { event, key: keyValue };
  };
  return { name: `DMS ${name}`, format: 'dms', bits, write };
}

function uuidAt(ticks, counter) {
  const clock = hex(ticks, 15);
  return `${clock.slice(7)}-${clock.slice(3, 7)}-1${clock.slice(0, 3)}-${hex(0x8001n | (counter << 10n), 4)}-010203040506`;
}

/** `idColumn` is set where the producer fixes the key's name. */
export const PRODUCERS = [
  { name: 'plain JSON', format: 'plain', bits: [], write: ({ row, key }) => ({ event: row, key }) },
  estuary('PostgreSQL', [64, 64, 64], (...loc) => ({ loc: loc.map(number) })),
  estuary('MySQL', [31, 40, 20], (file, offset, row) => ({ cursor: `${binlog(file)}:${offset}:${row}` })),
  estuary('SQL Server CDC', [80, 80], (lsn, seqval) => ({
    lsn: (lsn + seqval) % 2n ? hexLsn(lsn) : base64Lsn(lsn),
    seqval: base64Lsn(seqval),
  })),
  estuary('SQL Server Change Tracking', [63], (version) => ({ version: number(version) })),
  estuary('Oracle', [64, 32, 32, 16, 20], (scn, log, block, byte, ssn) => ({
    scn: number(scn),
    rs_id: redoAddress(log, block, byte),
    ssn: number(ssn),
  })),
  estuary('Snowflake', [63, 63], (seq, off) => ({ seq: number(seq), off: number(off) })),
  {
    name: 'Estuary MongoDB',
    format: 'estuary',
    idColumn: '_id',
    bits: [57, 4],
    write: ({ op, row, before, key, place: [ticks, counter] }) => {
      const uuid = uuidAt(ticks + 2n ** 57n, counter);
      return { event: { ...row, _meta: { op, uuid, source: { db: 'shop', collection: 'people' }, before } }, key };
    },
  },
  debezium('postgresql', [64, 64], postgres),
  { ...debezium('postgresql', [64, 64], postgres, withSchema), name: 'Debezium postgresql with schemas' },
  debezium('mysql', [31, 40, 20], ([file, pos, index], row) => ({
    file: binlog(file),
    pos: number(pos),
    row: number(index),
    query: statement(row),
  })),
  debezium('sqlserver', [80, 80, 8], ([commit, change, serial]) => ({
    commit_lsn: hexLsn(commit),
    change_lsn: hexLsn(change),
    event_serial_no: number(serial),
  })),
  debezium('oracle', [64, 64, 32, 20], ([commit, scn, block, ssn], row) => ({
    commit_scn: String(commit),
    scn: String(scn),
    rs_id: redoAddress(1n, block, 16n),
    ssn: number(ssn),
    redo_sql: statement(row),
  })),
  {
    name: 'Debezium mongodb',
    format: 'debezium',
    idColumn: '_id',
    bits: [42, 32],
    write: (change) => {
      const [ms, ord] = change.place.map(number);
      const source = { table: undefined, collection: 'people', ts_ms: ms, ord };
      const updateDescription = change.op === 'u' ? { updatedFields: JSON.stringify(change.row) } : null;
      return {
        event: { ...envelope('mongodb', change, source, JSON.stringify), updateDescription },
        key: { id: JSON.stringify(change.key._id) },
      };
    },
  },
  {
    name: 'Debezium flattened',
    format: 'debezium',
    bits: [31, 40],
    write: ({ op, row, key, place: [file, pos] }) => {
      const added = { __op: op, __file: binlog(file), __pos: number(pos), __source_query: statement(row) };
      return { event: { ...row, ...added, __deleted: String(op === 'd') }, key };
    },
  },
  dms('PostgreSQL', [32, 32, 20], (high, low) => `${hex(high, 8)}/${hex(low, 8)}.3.00000000/00000001`.toUpperCase()),
  dms('MySQL', [31, 40, 20], (file, offset) => `${binlog(file)}:${offset}:-1:9:9:${binlog(1)}:4`, true),
  dms('SQL Server', [80, 20], hexLsn),
  {
    name: 'DynamoDB',
    format: 'dynamodb',
    bits: [132],
    write: ({ op, row, before, key, place: [sequence] }) => {
      const typed = (item) => mapValues(item, ([name, value]) => [name, { S: value }]);
      const images = op === 'd' ? { OldImage: typed(row) } : { NewImage: typed(row), OldImage: typed(before) };
      const dynamodb = { ApproximateCreationDateTime: 1767225600000, Keys: typed(key), ...images };
      const eventName = { c: 'INSERT', u: 'MODIFY', d: 'REMOVE' }[op];
      return {
        event: { eventName, tableName: 'people', dynamodb: { ...dynamodb, SequenceNumber: String(sequence) } },
        key: 'B2A3C1',
      };
    },
  },
  {
    name: 'Maxwell',
    format: 'maxwell',
    bits: [31, 40, 20],
    write: ({ op, row, before, key, place: [file, offset, xoffset] }) => ({
      event: {
        database: 'shop',
        table: 'people',
        type: { c: 'insert', u: 'update', d: 'delete' }[op],
        ts: 1767225600,
        xid: 7,
        xoffset: number(xoffset),
        position: `${binlog(file)}:${offset}`,
        query: statement(row),
        primary_key: Object.values(key),
        data: row,
        old: before,
      },
      key: { database: 'shop', table: 'people', ...mapValues(key, ([name, value]) => [`pk.${name}`, value]) },
    }),
  },
  {
    name: 'Canal',
    format: 'canal',
    bits: [],
    write: ({ op, row, before, key }) => ({
      event: {
        data: [row],
        old: before ? [before] : null,
        database: 'shop',
        table: 'people',
        es: 1767225600000,
        isDdl: false,
        pkNames: Object.keys(key),
        sql: statement(row),
        type: { c: 'INSERT', u: 'UPDATE', d: 'DELETE' }[op],
      },
      key: 'people',
    }),
  },
];

/** One producer's event for a change to a small row. */
export function sample(producer, op = 'u', place = producer.bits.map(() => 1n)) {
  const key = { [producer.idColumn ?? 'id']: '7' };
  const before = op === 'u' ? { ...key, name: 'old' } : undefined;
  return producer.write({ op, row: { ...key, name: 'new' }, before, key, place });
}

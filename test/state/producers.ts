// Each producer's way of saying the same changes. A change's `tick` rises with the source's order, and the positions
// made from it cross the boundaries at which text, or a double, would sort them wrongly.

/** Ids are past 2^53, so they are spliced in as text. */
const json = (value) => JSON.stringify(value).replace(/"#(\d+)"/g, '$1');
const big = (number) => `#${number}`;
const wide = (tick) => 2n ** 53n - 5n + BigInt(tick);
const image = (row) => row && { ...row, id: big(row.id) };
const keyOnly = (row) => ({ id: big(row.id) });
const without = (row, name) => Object.fromEntries(Object.entries(row).filter(([each]) => each !== name));
const changed = (before, after) =>
  Object.fromEntries(Object.entries(before).filter(([name, value]) => after[name] !== value));
const hex = (number, width) => number.toString(16).padStart(width, '0');

/** The same millisecond for every change. */
const TIED = 1_767_225_600_000;

/** From `binlog.999999` to `binlog.1000000`, with offsets from 9 to 10 and rows that share one. */
const binlog = (tick) => ({
  file: `binlog.${999_999 + Math.floor(tick / 12)}`,
  pos: 8 + Math.floor((tick % 12) / 3),
  row: tick % 3,
});
/** In base64 these bytes run through letters, digits, `+` and `/`, which is not the order of their text. */
const lsn = (number) => `0000002a:00000f10:${hex(number * 0x310, 4)}`;
const base64 = (text) => Buffer.from(text.replaceAll(':', ''), 'hex').toString('base64');
const redo = (tick) => `0x00004f.${hex(0xfe + (tick % 4), 8)}.0010`;
/** The changes of a later commit may lie earlier in the log than those of an earlier one. */
const wal = (tick) => ({ commit: wide(Math.floor(tick / 3)), own: 998 - 7 * Math.floor(tick / 3) + (tick % 3) });

function estuary(
  source,
  { backfill, deletes = image, before = image, toast = false, moves = false, snapshots = true },
) {
  return {
    snapshots,
    toast,
    moves,
    send({ op, tick, before: old, after }) {
      const own = op === 'r' ? { snapshot: true, ...backfill?.(tick) } : source(tick);
      const _meta = { op: op === 'r' ? 'c' : op, source: { schema: 'shop', table: 't', ...own } };
      if (op === 'd') return { data: json({ _meta, ...deletes(old) }) };
      if (op !== 'u') return { data: json({ _meta, ...image(after) }) };
      const columns = toast && after.doc !== null && after.doc === old.doc ? without(after, 'doc') : after;
      return { data: json({ _meta: { ..._meta, before: before(old, after) }, ...image(columns) }) };
    },
  };
}

/** The connector's own clock, as its envelope has it. */
const handledAt = (tick) => ({
  ts_ms: TIED,
  ts_us: big(TIED * 1000 + tick),
  ts_ns: big(BigInt(TIED * 1000 + tick) * 1000n),
});
const numbered = (tick) => ({ ts_ms: TIED, transaction: { id: 't', total_order: 8 + (tick % 6) } });

/** Six changes share a position, and every other one starts a statement. */
const compressed = (tick) => ({ ...binlog(3 * Math.floor(tick / 6)), row: tick % 2 });

function debezium(
  connector,
  source,
  { deletes = image, before = image, toast = false, truncates = false, envelope = handledAt } = {},
) {
  return {
    snapshots: true,
    toast,
    truncates,
    keyed: true,
    send({ op, tick, before: old, after, moved }) {
      // A snapshot's position and time may lie after those of changes that must beat it.
      const own = op === 'r' ? { ...source(60), snapshot: 'true', ts_ms: TIED + 999 } : source(tick);
      const unchanged = toast && after?.doc != null && (moved || after.doc === old?.doc);
      const data = json({
        before: op === 'd' ? deletes(old) : op === 'u' ? before(old) : null,
        after: image(unchanged ? { ...after, doc: '__debezium_unavailable_value' } : after) ?? null,
        source: { connector, ts_ms: TIED, snapshot: 'false', db: 'shop', table: 't', ...own },
        op,
        ...envelope(tick),
      });
      return { data, key: op === 't' ? 'default' : json(keyOnly(after ?? old)) };
    },
  };
}

/** A version 1 uuid. Its low bits come first, so these wrap around in the order of text. */
function uuidAt(tick) {
  const clock = hex(0x1ee15f2_fffffff8n + BigInt(tick), 15);
  return `${clock.slice(7)}-${clock.slice(3, 7)}-1${clock.slice(0, 3)}-8001-43f05f562888`;
}

const typed = (row) =>
  row && { id: { N: row.id }, n: { N: String(row.n) }, doc: row.doc === null ? { NULL: true } : { S: row.doc } };
const asText = (row) => ({ ...row, n: String(row.n) });
const document = (row) => json({ _id: { $numberLong: row.id }, ...without(row, 'id') });

/**
 * `keyed`: events name their key. `moves`: a change of key is one update, not a delete and a create. `toast`: an
 * unchanged `doc` is not sent.
 */
export const PRODUCERS = {
  'Estuary PostgreSQL': estuary(
    (tick) => ({ ts_ms: TIED, loc: [big(wal(tick).commit), wal(tick).own, big(wide(99))] }),
    {
      backfill: (tick) => ({ loc: [-1, tick, 0] }),
      deletes: keyOnly,
      before: (old, after) => (old.id === after.id ? undefined : keyOnly(old)),
      toast: true,
      moves: true,
    },
  ),
  'Estuary MySQL': estuary((tick) => ({ ts_ms: TIED, cursor: Object.values(binlog(tick)).join(':') }), {
    backfill: (tick) => ({ cursor: `backfill:${tick}` }),
  }),
  'Estuary SQL Server CDC': estuary(
    (tick) => ({ lsn: (tick % 2 ? base64 : String)(lsn(Math.floor(tick / 3))), seqval: base64(lsn(tick)) }),
    {
      backfill: (tick) => ({ lsn: '', seqval: base64(lsn(tick)) }),
      deletes: (row) => without(image(row), 'doc'),
      before: () => undefined,
    },
  ),
  'Estuary SQL Server Change Tracking': estuary((tick) => ({ version: big(wide(tick)) }), {
    deletes: keyOnly,
    before: () => undefined,
  }),
  'Estuary Oracle': estuary(
    (tick) => ({ scn: 98 + Math.floor(tick / 8), rs_id: redo(Math.floor(tick / 2)), ssn: 9 + (tick % 2) }),
    {
      backfill: (tick) => ({ rs_id: '0x000000.00000000.0000', ssn: tick }),
    },
  ),
  'Estuary Snowflake': estuary((tick) => ({ seq: 9 + Math.floor(tick / 4), off: 8 + (tick % 4) }), {
    backfill: (tick) => ({ seq: 0, off: tick }),
  }),
  'Estuary MongoDB': {
    snapshots: true,
    keyed: true,
    send({ op, tick, before, after }) {
      const _meta = {
        op: op === 'r' ? 'c' : op,
        uuid: uuidAt(op === 'r' ? 500 + tick : tick),
        snapshot: op === 'r' || undefined,
        source: { db: 'shop', collection: 't' },
      };
      return { data: json({ _meta, _id: (after ?? before).id, ...without(after ?? {}, 'id') }) };
    },
  },
  'Debezium PostgreSQL': debezium(
    'postgresql',
    (tick) => ({ lsn: wal(tick).own, sequence: `["${wal(tick).commit}","${wal(tick).own}"]` }),
    { deletes: (row) => ({ ...keyOnly(row), n: 0, doc: null }), before: () => null, toast: true, truncates: true },
  ),
  'Debezium MySQL': debezium('mysql', binlog, { truncates: true }),
  'Debezium MySQL, compressed': { ...debezium('mysql', compressed, { truncates: true }), restarts: true },
  'Debezium MySQL, compressed and numbered': {
    ...debezium('mysql', compressed, { envelope: numbered }),
    restarts: true,
  },
  'Debezium PostgreSQL, started anew': debezium(
    'postgresql',
    // Every other transaction is the first that its connector sees.
    (tick) => ({
      txId: Math.floor(tick / 6),
      sequence: `[${Math.floor(tick / 6) % 2 ? `"${995 + 10 * (tick - (tick % 6))}"` : null},"${1000 + 10 * tick}"]`,
    }),
    { truncates: true },
  ),
  'Debezium Oracle, in one SCN': {
    ...debezium('oracle', (tick) => ({ scn: String(9 + Math.floor(tick / 6)) }), { truncates: true }),
    ties: true,
  },
  'Debezium SQL Server': debezium('sqlserver', (tick) => ({
    commit_lsn: lsn(Math.floor(tick / 4)),
    change_lsn: lsn(40 - Math.floor(tick / 4) + Math.floor((tick % 4) / 2)),
    event_serial_no: 1 + (tick % 2),
  })),
  'Debezium Oracle': debezium(
    'oracle',
    (tick) => ({ commit_scn: String(wal(tick).commit), scn: String(wal(tick).own) }),
    {
      truncates: true,
    },
  ),
  'Debezium MongoDB': {
    snapshots: true,
    keyed: true,
    send({ op, tick, before, after }) {
      const source = { connector: 'mongodb', db: 'shop', collection: 't', snapshot: String(op === 'r') };
      const time = { ts_ms: TIED + 1000 * Math.floor(tick / 12), ord: 1 + (tick % 12) };
      const described = op === 'u' && tick % 2 === 0;
      const body = described
        ? { after: null, updateDescription: { updatedFields: json(changed(after, before)), removedFields: null } }
        : { after: after ? document(after) : null };
      const key = json({ id: json({ $numberLong: (after ?? before).id }) });
      return { data: json({ ...body, source: { ...source, ...time }, op }), key };
    },
  },
  DMS: {
    snapshots: true,
    moves: true,
    send({ op, tick, before, after }) {
      const metadata = {
        timestamp: new Date(TIED - tick).toISOString(),
        'record-type': 'data',
        operation: { r: 'load', c: 'insert', u: 'update', d: 'delete' }[op],
        'schema-name': 'shop',
        'table-name': 't',
        ...(op !== 'r' && {
          'stream-position': `${binlog(tick).file}:${binlog(tick).pos}:0:1:1:binlog.000001:4`,
          'transaction-record-id': 9 + binlog(tick).row,
        }),
      };
      const data = after ? image(after.doc === null ? without(after, 'doc') : after) : keyOnly(before);
      return { data: json({ data, 'before-image': op === 'u' ? keyOnly(before) : undefined, metadata }) };
    },
  },
  DynamoDB: {
    keyed: true,
    send: ({ op, tick, before, after }) => ({
      data: json({
        eventName: { c: 'INSERT', u: 'MODIFY', d: 'REMOVE' }[op],
        eventSource: 'aws:dynamodb',
        tableName: 't',
        dynamodb: {
          ApproximateCreationDateTime: TIED * 1000 + tick,
          ApproximateCreationDateTimePrecision: 'MICROSECOND',
          Keys: { id: { N: (after ?? before).id } },
          NewImage: typed(after),
          OldImage: typed(before),
        },
      }),
    }),
  },
  Maxwell: {
    snapshots: true,
    moves: true,
    send({ op, tick, before, after }) {
      const { file, pos, row } = binlog(tick);
      const old = op === 'u' ? changed(image(before), image(after)) : undefined;
      const place = { position: `${file}:${pos}`, xid: 7, ...(row === 2 ? { commit: true } : { xoffset: 9 + row }) };
      const type = { r: 'bootstrap-insert', c: 'insert', u: 'update', d: 'delete' }[op];
      const head = { database: 'shop', table: 't', type, ts: TIED / 1000, ...(op !== 'r' && place) };
      return { data: json({ ...head, data: image(after ?? before), old }) };
    },
  },
  // Canal sends no position, so only changes at different times can be put back in order.
  Canal: {
    keyed: true,
    moves: true,
    truncates: true,
    send: ({ op, tick, before, after }) => ({
      data: json({
        data: op === 't' ? null : [asText(after ?? before)],
        old: op === 'u' ? [changed(asText(before), asText(after))] : null,
        database: 'shop',
        table: 't',
        es: TIED + tick,
        isDdl: op === 't',
        pkNames: op === 't' ? null : ['id'],
        type: { c: 'INSERT', u: 'UPDATE', d: 'DELETE', t: 'TRUNCATE' }[op],
      }),
    }),
  },
};

/** A producer's events with other fields, which take away what ordered them and leave only the producer's own order. */
function tied(name, rewrite) {
  const send = (change) => {
    const sent = PRODUCERS[name].send(change);
    return { ...sent, data: json(rewrite(JSON.parse(sent.data.replace(/(?<=:)(\d{16})\b/g, '"#$1"')), change.tick)) };
  };
  return { ...PRODUCERS[name], send, ties: true };
}

const second = (tick) => TIED + 1000 * Math.floor(tick / 6);
const micros = (time) => new Date(TIED).toISOString().replace('000Z', `${String(time).padStart(6, '0')}Z`);

// `ties`: changes to one key share a position. `restarts`: so do their row numbers, which release 1 got wrong.
Object.assign(PRODUCERS, {
  'Debezium MongoDB, in transactions': tied('Debezium MongoDB', (event, tick) => ({
    ...event,
    source: { ...event.source, ts_ms: second(tick), ord: 1 },
    ts_ms: TIED + tick,
  })),
  'Estuary MySQL, compressed': {
    ...tied('Estuary MySQL', ({ _meta, ...row }, tick) => {
      const cursor = _meta.source.snapshot ? _meta.source.cursor : Object.values(compressed(tick)).join(':');
      return { _meta: { ..._meta, uuid: uuidAt(tick), source: { ..._meta.source, cursor } }, ...row };
    }),
    restarts: true,
  },
  'DMS, with commit times only': tied('DMS', ({ metadata: { 'stream-position': _, ...metadata }, ...event }, tick) => ({
    ...event,
    metadata: { ...metadata, 'commit-timestamp': new Date(second(tick)).toISOString(), timestamp: micros(tick) },
  })),
  'Maxwell, with push times only': tied('Maxwell', ({ position: _, ...event }, tick) => ({
    ...event,
    ts: second(tick) / 1000,
    push_ts: TIED / 1000 + (1 + tick) / 1000,
  })),
  'Canal, within seconds': tied('Canal', (event, tick) => ({
    ...event,
    es: second(tick),
    ts: TIED + (tick >> 1),
    id: 9 + tick,
  })),
});

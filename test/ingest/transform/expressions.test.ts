import { expect, test } from 'vitest';
import { parseFlags } from '../../../shared/flags/parse.ts';
import { applySettings } from '../../../shared/flags/settings.ts';
import { enrich } from '../../../shared/index.ts';
import { debezium } from '../../support/events.ts';
import { deployment } from '../../support/lake.ts';

const ROW =
  '{"id":9007199254740993,"price":19.90,"qty":3,"whole":20,"exact":0.12345678901234567890123,"Name":"Åsa","none":null,"empty":"","tags":["a","b"],"o":{"fee":1.10,"__proto__":1},"at":"2026-01-31 23:30:00"}';

async function computed(source) {
  const { rows, refused } = await enrich(ROW, { flags: { computedColumns: { x: source } }, name: 'orders.json' });
  return refused[0]?.message ?? /,"x":(.*?),"_meta"/.exec(rows[0])[1];
}

test.each([
  ['row.id + 1', '9007199254740994'],
  ['row.price * row.qty', '59.699999999999996'],
  ['round(row.price * row.qty, 2)', '59.7'],
  ['round(1.005, 2) + round(-2.5, 0)', '-1.99'],
  ['row.whole * 1.5', '30.0'],
  ['row.whole / row.qty', '6'],
  ['row.none == null ? row.exact : 0.0', '0.12345678901234567890123'],
  ['row.o', '{"fee":1.10,"__proto__":1}'],
  ["row.name + ' ' + row['NAME']", '"Åsa Åsa"'],
  ["[has(row.none), has(row.absent), 'qty' in row, size(row)]", '[true,false,true,11]'],
  ['row.?absent', 'null'],
  ["[row.qty in [4, '4'], string(row.qty) in [4, '4']]", '[false,false]'],
  ["[bool('t'), bool('f'), bool('1'), bool('FALSE')]", '[true,false,true,false]'],
  ["[row.Name == 3, row.qty != 'none', row.empty == true, row.qty == 3.0]", '[false,true,false,true]'],
  [
    "[row.qty in [1, 3], row.Name in [1], row.qty in ['3', 3], 'a' in row.tags, 'fee' in row.o]",
    '[true,false,true,true,true]',
  ],
  ["row.tags.filter(tag, tag != 'a')", '["b"]'],
  ["row.Name.matches('(?i)^å')", 'true'],
  ["timestamp(row.at) + duration('1h')", '"2026-02-01T00:30:00.000Z"'],
  ["[uint(row.qty), duration('90s'), bytes(row.Name)]", '[3,"90s","w4VzYQ=="]'],
  ['[meta.op, meta.table, meta.transport, meta.source.snapshot, before]', '["c","orders","object",false,null]'],
])('%s gives %s', async (source, expected) => {
  expect(await computed(source)).toBe(expected);
});

test.each([
  ['row.prise', 'this event has no row.prise. Check its spelling'],
  ['!row.Name', 'Convert with int(), double(), bool()'],
  ['row.none > 1', 'in row.none > 1. Test for null first'],
  ['row.id * row.id', 'numeric overflow in row.id * row.id'],
  ['int(row.empty)', 'int conversion error in int(row.empty)'],
  ['bool(row.Name)', 'bool conversion error in bool(row.Name)'],
  ["row.qty.matches('a')", "'int.matches(string)'"],
  ['row.price / 0.0', 'it gave Infinity'],
])('%s fails, with a reason that quotes no value', async (source, reason) => {
  const message = await computed(source);
  expect(message).toContain('computedColumns.x failed: ');
  expect(message).toContain(reason);
  expect(message).not.toMatch(/Åsa|9007|8112/);
});

test.for([
  'row.n != 3',
  '3 == row.n',
  'row.n == 3.5',
  'row.n in [3, 5]',
  'row.on == true',
  "int(row.n) in ['4'].map(each, dyn(each))",
  'row.n == dyn(int(row.n))',
  "dyn(int(row.n)) == '4'",
])('%s on the text of a CSV file is refused, since it would be wrong for every row', async (where) => {
  const { rows, refused } = await enrich('id,n,on\n1,4,t\n', { flags: { where }, name: 'orders.csv' });
  expect([rows, refused[0].message]).toEqual([[], expect.stringContaining(`${where} compares text with a number`)]);
});

test.for([
  [{ where: 'row.gone == null' }, 0, [expect.stringContaining('set csvNull to ""')]],
  [{ where: 'row.?gone.orValue(null) == null' }, 0, [expect.stringContaining('set csvNull')]],
  ...[
    'row.gone in [null]',
    'null in [row.gone]',
    'type(row.gone) == null_type',
    'dyn(row.gone) == dyn(null)',
    '[row.gone].all(each, each == null)',
    'cel.bind(it, row.gone, it == null)',
    'row.?gone.value() == null',
    "{'a': [row.gone]}.a[0] == null",
    '[row.gone].filter(each, true).exists(each, each == null)',
    'cel.bind(all, row, all.gone == null)',
    'row.exists(name, row[name] == null)',
    'cel.bind(none, null, row.gone == none)',
    "(row.gone == null ? row.id : '') != ''",
  ].map((where) => [{ where }, 0, [expect.stringMatching(/it (?:tests|may test) gone for null/)]]),
  [{ where: "row.gone in [null, '']" }, 1, []],
  [{ where: "row.gone != null && row.gone.trim() != ''" }, 1, []],
  [{ where: "cel.bind(it, row.gone, it == null || it == '')" }, 1, []],
  [{ where: 'cel.bind(it, row.id, it != null) && size(row.gone) > 0' }, 1, []],
  [{ where: 'row.gone == null', csvNull: '' }, 1, []],
  [{ where: 'row.gone == null', csvNull: 'NULL' }, 0, []],
  [{ where: "row.gone == null || row.gone == ''" }, 1, []],
])('an empty cell is tested for null only if the flags say what it means: %j', async ([flags, kept, messages]) => {
  const { rows, refused } = await enrich('id,gone\n1,\n2,2026-01-01\n', { flags, name: 'orders.csv' });
  expect([rows.length, refused.map(({ message }) => message)]).toEqual([kept, messages]);
});

test('columns that no step sets keep their bytes', async () => {
  const odd = String.raw`"a":1.10,"b":1E+2,"c":"\u00e5\/","d":-0,"e":{"n":12345678901234567890.10},"f":9007199254740993`;
  const flags = { where: 'row.a > 1 && row.e.n > 0', computedColumns: { x: 'row.b' }, renameColumns: { id: 'pk' } };
  const transform = (row) => ({ ...row, y: { ...row.e } });
  const { rows } = await enrich(`{"id":1,${odd}}`, { flags: { ...flags, routeTo: 'row.c' }, transform });
  expect(rows[0]).toContain(`{"pk":1,${odd},"x":1E+2,"y":{"n":12345678901234567890.10},"_meta"`);
});

test.each([
  [{ where: 'row.total >' }, 'where has a fault at its end'],
  [{ where: 'row.a == 1 && total > 2' }, 'at character 15, "total > 2": Unknown variable: total. There are row'],
  [
    { tables: { t: { computedColumns: { x: 'row.a.nope()' } } } },
    'tables.t.computedColumns.x has a fault at character 1',
  ],
  [{ routeTo: 'meta.tabel' }, 'meta has no "tabel". Did you mean "table"?'],
  [{ where: "row.a.matches('(?=a)')" }, 'at character 15'],
  [{ deleteWhen: "'yes'" }, 'deleteWhen must give a bool, but gives string'],
  [{ where: true }, 'where must be a CEL expression as text'],
  [{ computedColumns: { _META: '1' } }, 'the computed column "_META" is a metadata or static one'],
  [{ renameColumns: { a: 'b', b: 'a' } }, '"a" to "b" and back: remove one'],
  [{ renameColumns: { a: 'b', b: 'c' } }, 'rename "a" straight to "c"'],
  [{ renameColumns: { a: '__key' } }, 'renameColumns names "__key"'],
  [{ renameColumns: { id: 'pk' }, primaryKey: ['pk'], excludeColumns: ['id'] }, 'the key column "pk" is left out'],
  [{ computedColumns: { n: 'size(row.doc)' }, nullMeansUnchanged: ['doc'] }, 'needs to be in nullMeansUnchanged too'],
  [{ orderBy: ['n'], tombstonesAsDeletes: true }, 'would never win'],
  [{ orderBy: ['n'], hashColumns: ['N'] }, 'would write the hashed column "n" into _meta.position'],
  [{ renamedFrom: ['a'] }, 'renamedFrom is for one table'],
  [{ tables: { 'a*': { renamedFrom: ['b'] } } }, 'takes no patterns'],
  [{ tables: { c: { renamedFrom: ['b'] }, b: { renamedFrom: ['a'] } } }, 'list all under the present name'],
  [{ tables: { c: { renamedFrom: ['b'] }, x: { name: 'c' } } }, 'cannot be merged with "x"'],
])('the flags %j are refused', (flags, message) => {
  expect(() => parseFlags(flags)).toThrow(message);
});

test('an expression on the command line is taken as it is written', () => {
  const settings = [
    'where=true',
    'computedColumns.a="x"',
    'tables.s.t.computedColumns.b=1',
    'tables.s.t.routeTo={"a":"b"}[row.k]',
  ];
  expect(applySettings({}, settings)).toEqual({
    where: 'true',
    computedColumns: { a: '"x"' },
    tables: { 's.t': { computedColumns: { b: '1' }, routeTo: '{"a":"b"}[row.k]' } },
  });
});

test('long text that begins as a number is compared with one at once', async () => {
  const { rows } = await enrich(`{"code":"${'1'.repeat(900_000)}x"}`, { flags: { where: 'row.code != 3' } });
  expect(rows).toHaveLength(1);
});

test('a pattern that would backtrack for ever gives its answer', async () => {
  const { rows } = await enrich(`{"s":"${'a'.repeat(100)}!"}`, { flags: { where: "!row.s.matches('^(a+)+$')" } });
  expect(rows).toHaveLength(1);
});

test('loops that would not end quarantine their event, and the others are written', async () => {
  const where = 'row.l.all(a, row.l.all(b, row.l.all(c, a + b + c >= 0)))';
  const lakemark = deployment({ flags: { where } });
  expect(await lakemark.send([{ l: Array(5000).fill(1) }, { l: [1, 2] }])).toMatchObject({
    written: 1,
    quarantined: 1,
  });
  expect(await lakemark.quarantine()).toMatchObject([
    { code: 'expression_failed', reason: expect.stringContaining('took over') },
  ]);
});

test('before is the whole earlier row where a producer sends only what changed', async () => {
  const lakemark = deployment({
    flags: { computedColumns: { was: '[before.a, before.b]' }, renameColumns: { a: 'c' } },
  });
  await lakemark.send([
    { database: 'd', table: 't', type: 'update', ts: 1, xid: 1, data: { a: 2, b: 3 }, old: { a: 1 } },
    debezium('u', 1, { a: 1, b: 3 }, { a: 2, b: 3 }),
  ]);
  expect((await lakemark.rows()).map(({ was }) => was)).toEqual([
    [1, 3],
    [1, 3],
  ]);
});

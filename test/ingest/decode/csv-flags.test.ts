import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { parseFlags } from '../../../shared/flags/parse.ts';
import { applySettings } from '../../../shared/flags/settings.ts';
import { filesOf, landing } from '../landing.ts';
import { brief, bytes, fromFile, latin1 } from './support.ts';

const read = async (data, options) => brief(await fromFile(data, { name: 'a.csv', sizes: [1], ...options }));
const ABCD = { csvColumns: ['a', 'b', 'c', 'd'] };

describe('the header', () => {
  test('is not sought below sparse rows of data', async () => {
    const lakemark = landing({ csvColumns: ['id', 'name', 'city', 'age'] });
    await lakemark.deliver(filesOf('sparse-csv'));
    expect((await lakemark.rows()).map(({ id }) => id)).toEqual(['1', '2', 'id7', '4', '5']);
  });

  test('is left to csvHeader where the rows above may be a title or data', async () => {
    const data = 'Ann,,,\nBo,name,Rome,unknown\nCy,x,Oslo,41';
    expect(await fromFile(data, ABCD)).toMatchObject([{ reason: expect.stringMatching(/Line 2.*csvHeader/) }]);
    expect(await read(data, { ...ABCD, csvHeader: false })).toHaveLength(3);
    expect(await read(data, { ...ABCD, csvHeader: true })).toEqual([
      'title_row',
      '{"Bo":"Cy","name":"x","Rome":"Oslo","unknown":"41"}',
    ]);
  });

  test.for([
    ['land,2020\nPeru,5', { csvHeader: true }, ['{"land":"Peru","2020":"5"}']],
    ['Peru\nChile', { csvHeader: true, name: undefined }, ['{"Peru":"Chile"}']],
    ['a,b\nBo,5', { csvHeader: false, csvColumns: ['a', 'b'] }, ['{"a":"a","b":"b"}', '{"a":"Bo","b":"5"}']],
    ['id,b\n1,5', { csvHeader: false }, ['invalid_csv']],
  ])('of %j is as %j says', async ([data, options, events]) => expect(await read(data, options)).toEqual(events));
});

test.for([
  ['csvNull=NULL', '{"id":"1","a":null,"b":"","c":"null"}'],
  ['csvNull=null', '{"id":"1","a":"NULL","b":"","c":null}'],
  ['csvNull=""', '{"id":"1","a":"NULL","b":null,"c":"null"}'],
])('%s makes that cell null, and no other', async ([setting, row]) => {
  expect(await read('id,a,b,c\n1,NULL,,null', parseFlags(applySettings({}, [setting])))).toEqual([row]);
});

test.for([
  ["PostgreSQL's COPY", 'id,a,b,c\n1,"x ""y"", z","",', '', ['x "y", z', '', null]],
  ['COPY with FORCE_QUOTE and no null', 'id,a,b,c\n"1","x","","y"', '', ['x', '', 'y']],
  ['Athena', '"id","a","b","c"\n"1","x","",', '', ['x', '', null]],
  ['R', '"id","a","b","c"\n1,"NA",NA,""', 'NA', ['NA', null, '']],
  ['a file with spaces', 'id, a, b, c\n1, NULL, "NULL", "a\nb"', 'NULL', [null, 'NULL', 'a\nb']],
])('null and text are told apart as %s means them', async ([, data, csvNull, [a, b, c]]) => {
  expect(await read(data, { csvNull })).toEqual([JSON.stringify({ id: '1', a, b, c })]);
});

test('a file that has csvNull only in quotes is warned of, until csvQuotedNull says what that means', async () => {
  const data = '"id","note"\n"1",""\n"2","say """" twice"';
  expect(await read(data, { csvNull: '', csvQuotedNull: true })).toEqual([
    '{"id":"1","note":null}',
    '{"id":"2","note":"say \\"\\" twice"}',
  ]);
  const lakemark = landing({ primaryKey: ['id'], csvNull: '' });
  await lakemark.deliver([['t/a.csv', `${data}\n"3",`]]);
  expect(await lakemark.status()).toEqual([]);
  await lakemark.deliver([['t/b.csv', data]]);
  expect(lakemark.summary().warnings).toMatchObject([{ code: 'null_in_quotes', rows: 1 }]);
  expect(await lakemark.status()).toEqual([expect.stringContaining('csvNull in quotes was stored as text')]);
  lakemark.flags.csvQuotedNull = false;
  expect(await lakemark.status()).toEqual([]);
});

test('every line that gives no row is counted, but for the header', async () => {
  const lakemark = landing();
  await lakemark.deliver([
    ['a.csv', 'People,,\r\n\r\nid,name,age\r\n1,"a\r\n\r\nb",3\r\n,,\r\n\r\nid,name,age\r\n2,c,4\r\n\r\n,,'],
  ]);
  const { read, written, skippedByReason } = lakemark.summary();
  expect([read, written, skippedByReason]).toEqual([9, 2, { title_row: 1, empty_row: 5, repeated_header: 1 }]);
});

describe('the encoding', () => {
  const LODZ = latin1('id,city\n1,\xa3\xf3d\x9f\n');

  test('that was assumed is warned of, until it is confirmed, or set and the table reloaded', async () => {
    const files = [['cities.csv', LODZ]];
    const lakemark = landing();
    expect([await lakemark.deliver(files), lakemark.stateWarnings()]).toEqual([['encoding_assumed'], 1]);
    expect(await lakemark.state('cities')).toEqual([{ id: '1', city: '£ódŸ' }]);
    lakemark.flags.encoding = 'cp1252';
    expect(await lakemark.status()).toEqual([]);
    lakemark.flags.encoding = 'windows-1250';
    expect(await lakemark.status()).toEqual([expect.stringMatching(/Windows-1252.*encoding.*--reload/)]);

    await lakemark.reload('cities');
    expect([await lakemark.deliver(files), await lakemark.status()]).toEqual([[], []]);
    expect(await lakemark.state('cities')).toEqual([{ id: '1', city: 'Łódź' }]);
  });

  test('that was assumed for the header alone is warned of too', async () => {
    expect(await landing().deliver([['a.csv', latin1('id,stra\xdfe\n1,a')]])).toEqual(['encoding_assumed']);
  });

  test.for([
    ['windows-1252', latin1('id,a\n1,\x80\xe9\xe9\xe9'), ['{"id":"1","a":"€ééé"}']],
    ['windows-1251', gzipSync(latin1('{"a":"\xcc\xe0\xf0\xe8\xff"}')), ['{"a":"Мария"}']],
    [
      'shift_jis',
      latin1('id,a\n1,\x83\x7c\x95\x5c\n2,\x83\n3,c'),
      ['{"id":"1","a":"ポ表"}', 'invalid_encoding', '{"id":"3","a":"c"}'],
    ],
    ['utf-16le', Buffer.from('名,id\nb,1', 'utf16le'), ['{"名":"b","id":"1"}']],
    ['utf-8', LODZ, ['invalid_encoding']],
    ['windows-1250', '\ufeffid,a\n1,é', ['{"id":"1","a":"é"}']],
    ['windows-1250', bytes([0x28, 0xb5, 0x2f, 0xfd], 'id,a\n1,2'), ['unsupported_format']],
  ])('%s is read as the flag says, unless the file says otherwise (%#)', async ([encoding, data, events]) => {
    expect(await read(data, { encoding })).toEqual(events);
  });

  test('must be one that exists', () => {
    expect(() => parseFlags({ encoding: 'ansi' })).toThrow('encoding must name an encoding');
  });
});

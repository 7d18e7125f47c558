// Columns of mixed and drifting values, sent in batches of any size.
import fc from 'fast-check';

const digits = (most) => fc.stringMatching(new RegExp(`^[1-9][0-9]{0,${most - 1}}$`), { size: 'max' });
const signed = (numbers) => fc.tuple(fc.constantFrom('', '', '-'), numbers).map((parts) => parts.join(''));
const pointed = (whole, places) =>
  signed(fc.tuple(digits(whole), digits(places), fc.constantFrom('', '0')).map(([a, b, zero]) => `${a}.${b}${zero}`));
const quoted = (texts) => texts.map((text) => JSON.stringify(text));

const KINDS = [
  signed(digits(4)),
  signed(digits(4)),
  signed(digits(20)),
  signed(digits(36)),
  pointed(3, 2),
  pointed(12, 22),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
  fc.integer({ min: 1, max: 999 }).map((n) => String(1 / n)),
  quoted(signed(digits(4))),
  quoted(pointed(3, 3)),
  fc.constantFrom('7.0', '1e2', '0', '"007"', '""', 'null'),
  fc.constantFrom('true', 'false', '"true"', '"f"'),
  fc.constantFrom('"SW1A"', '"é\\n"', '"AeJA"', '"NaN"'),
  fc.constantFrom('"2026-09-01"', '"2026-09-01 10:00:00"', '"1969-12-31T23:59:59.5+01:00"', '20454'),
  fc.constantFrom('{"a":1}', '[]', '["x",{"b":null}]'),
];

const CHOSEN = ['string', 'long', 'double', 'boolean', 'decimal(12,2)', 'date', 'timestamp', 'binary'];
export const NEWLY_CHOSEN = ['timestamp_ntz', 'date:epoch_days', 'timestamp:epoch_ms', 'decimal(12,2):base64'];

const ROWS = 12;

/** A few stretches, each of one kind of value. Absent values are undefined. */
const values = fc
  .array(
    fc
      .nat(KINDS.length - 1)
      .chain((kind) =>
        fc.array(fc.option(KINDS[kind], { nil: undefined, freq: 10 }), { minLength: 1, maxLength: ROWS / 2 }),
      ),
    { minLength: 2, maxLength: 4 },
  )
  .map((stretches) => stretches.flat());

/** `batches` hold JSON lines, whose `id` counts from 0. */
export function drifting(width, moreChosen = []) {
  const chosen = fc.oneof(
    { arbitrary: fc.constant(undefined), weight: 3 },
    { arbitrary: fc.constantFrom(...CHOSEN, ...moreChosen), weight: 1 },
  );
  const columns = fc.array(fc.tuple(values, chosen), { minLength: width, maxLength: width });
  return fc
    .noBias(fc.tuple(columns, fc.array(fc.boolean(), { minLength: ROWS, maxLength: ROWS })))
    .map(([all, cuts]) => {
      const batches = [[]];
      for (let id = 0; id < ROWS; id++) {
        const members = all.flatMap(([cells], at) => (cells[id] === undefined ? [] : `,"c${at}":${cells[id]}`));
        if (cuts[id] && id > 0) batches.push([]);
        batches.at(-1).push(`{"id":${id}${members.join('')}}`);
      }
      return {
        batches,
        columnTypes: Object.fromEntries(all.flatMap(([, type], at) => (type ? [[`c${at}`, type]] : []))),
      };
    });
}

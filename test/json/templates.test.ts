import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readJson } from '../../shared/ingest/decode/event.ts';
import { objectOf } from '../../shared/json/object.ts';
import { scan } from '../../shared/json/scan.ts';
import { Templates } from '../../shared/json/templates.ts';
import { jsonText, mutated, parses, scalarText } from './arbitraries.ts';

const event = ([a, b, c, d]) => `{"id":${a},"$(a|b).*\\"":{"in":${b},"list":[${c},${d}]},"é":{}}`;
const SAMPLE = event([1, 2, 3, 4]);
const value = fc.oneof({ weight: 8, arbitrary: scalarText }, { weight: 1, arbitrary: jsonText });
const events = fc.tuple(value, value, value, value).map(event);

function trained(...samples) {
  const templates = new Templates();
  for (const sample of samples) {
    for (let seen = 0; seen < 100; seen++) if (!templates.match(sample)) templates.learn(sample, objectOf(sample));
  }
  return templates;
}

/** Everything that a reader can see of an object. */
const seen = (object) =>
  object && [object.text, object.members(), object.names.map((name) => seen(object.object(name)))];

test('what a template matches is valid, needs no repair, and is split as the scanner splits it', () => {
  const templates = trained(SAMPLE);
  let matches = 0;
  fc.assert(
    fc.property(fc.oneof(events, mutated(events)), (text) => {
      while (!templates.match(SAMPLE));
      const matched = templates.match(text);
      if (!matched) return;
      matches++;
      // A space at the start keeps `scan` from using templates of its own.
      const scanned = scan(` ${text}`);
      expect([parses(text), scanned.repairs, seen(matched)]).toEqual([true, [], seen(scanned.object)]);
    }),
    { numRuns: 8000 },
  );
  expect(matches).toBeGreaterThan(500);
});

test('once it knows a layout, scan still accepts exactly what JSON.parse accepts', () => {
  for (let times = 0; times < 1000; times++) scan(SAMPLE);
  fc.assert(
    fc.property(mutated(events), (text) => scan(text).ok === parses(text)),
    { numRuns: 5000 },
  );
});

test('templates that are no longer used make way for new ones', () => {
  const templates = trained(...Array.from({ length: 10 }, (_, table) => `{"old${table}":1}`));
  for (let times = 0; times < 10_000 && !templates.match(SAMPLE); times++) templates.learn(SAMPLE, objectOf(SAMPLE));
  expect(templates.match(SAMPLE)?.get('id')).toBe('1');
});

test('a remembered Connect schema changes nothing in how an event is read', () => {
  const wrapped = jsonText.map(
    (payload) => `{"schema":{"type":"struct","fields":[{"a":1,"payload":2}]},"payload":${payload}}`,
  );
  const simple = jsonText.map((payload) => `{"schema":{"type":"struct"},"payload":${payload}}`);
  fc.assert(
    fc.property(fc.oneof(wrapped, simple, mutated(simple)), (text) => {
      const [read, scanned] = [readJson(text), scan(` ${text}`)];
      expect([read.code, read.repairs, seen(read.object)]).toEqual([
        scanned.code,
        scanned.repairs,
        seen(scanned.object),
      ]);
    }),
    { numRuns: 3000 },
  );
});

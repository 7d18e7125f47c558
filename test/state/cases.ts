// Small inputs that each show one hazard of order or keys. Most follow a public report against another tool.
import { existsSync, readFileSync } from 'node:fs';
import { record } from '../support/lake.ts';

const FIXTURES = new URL('../fixtures/', import.meta.url);

const linesIn = (url) => readFileSync(url, 'utf8').trim().split('\n');

export const eventsOf = (name) => linesIn(new URL(`cases/${name}.jsonl`, FIXTURES));

/** A case is a file of events, or a whole Lambda event where message keys or arrival times matter. */
export async function deliverCase(lakemark, name) {
  const url = new URL(`cases/${name}.json`, FIXTURES);
  if (!existsSync(url)) return lakemark.send(eventsOf(name));
  const event = JSON.parse(readFileSync(url, 'utf8'));
  await (event.Records ? lakemark.kinesis : lakemark.kafka)(event);
  return lakemark.summary();
}

/** What real Debezium sent, and the database's own rows. */
export function capture(name) {
  const at = (file) => new URL(`captures/${name}/${file}`, FIXTURES);
  const keys = existsSync(at('keys.jsonl')) ? linesIn(at('keys.jsonl')) : [];
  const records = linesIn(at('events.jsonl')).map((data, n) =>
    record(data, { key: keys[n] === 'null' ? undefined : keys[n] }),
  );
  return { records, tables: JSON.parse(readFileSync(at('expected.json'), 'utf8')) };
}

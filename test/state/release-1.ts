// Writes rows as release 1 did. upgrade.test.ts holds this to lines that release 1 itself wrote.
import { gzipSync } from 'node:zlib';
import { readLines } from '../../shared/log/read.ts';
import { collect } from '../../shared/model/collections.ts';
import { deployment } from '../support/lake.ts';

const PARTIAL = /,"partial":true(?:,"nulls":\[[^\]]*\])?/;

/** A delete that inherits from a partial row is marked as that is, and the create of a change of key now may be one. */
export const withoutInheritedMarks = (line) => (line.includes('"inherited":true') ? line.replace(PARTIAL, '') : line);

export function asRelease1(line) {
  let old = withoutInheritedMarks(line)
    .replace(/("position":"a\d-\d-[^-+"]+)\+[^+"]*\+/, '$1')
    .replace(/,"idType":"\w+"/, '');
  if (line.includes('"sequence":"[null')) old = old.replace(/("position":"a\d-2-)([a-y]\d+)\2-/, '$1a0$2-');
  if (/"position":"[^"]*\."/.test(line)) old = old.replace(PARTIAL, '');
  return line.includes('"op":"d"') ? old.replace(/,"before":\{[^}]*\}/, '') : old;
}

/** Adds one batch to a lake, in release 1's form. */
export async function sendAsRelease1({ lake, flags }, records, options) {
  const own = deployment({ flags });
  await own.send(records, options);
  for (const key of await own.keys('log/')) {
    const lines = (await collect(readLines(own.lake, key))).flat().map(asRelease1);
    await lake.put(key.replace('.jsonl', '1.jsonl'), gzipSync(`${lines.join('\n')}\n`));
  }
}

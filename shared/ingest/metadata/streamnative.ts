import { integerOf, type Json, quote, textOf } from '../../json/text.ts';
import { joined, memoizeLast } from '../../model/memo.ts';
import { bytesOf, type Origin, offsetOf } from '../../model/message.ts';
import { isWholeNumber } from '../../model/position.ts';
import type { LogRow } from '../../model/row.ts';

const NOT_ASCII = /[^ -~]/;

const sourceMember = memoizeLast((origin: Origin) => joined('","__source":', quote(origin.label), ',"__publishTime":'));
const publishTime = memoizeLast((time: number) => joined(time, ',"__eventTime":'));

/** `__meta`, with a comma before it. */
export function metaColumn(row: LogRow): string {
  const { message } = row;
  const head = `,"__meta":{"__messageOffset":"${offsetOf(message)}${sourceMember(message.origin)}`;
  return head + publishTime(message.publishTime) + eventTime(row) + lastMembers(row);
}

/** `__key`, with a comma before it. */
export function keyColumn({ message: { key } }: LogRow): string {
  if (key === undefined) return ',"__key":null';
  return `,"__key":"${typeof key === 'string' && !NOT_ASCII.test(key) ? btoa(key) : bytesOf(key).toString('base64')}"`;
}

function eventTime({ message, changedAt, source }: LogRow): Json {
  if (message.eventTime !== undefined) return String(message.eventTime);
  if (changedAt === undefined) return 'null';
  // Printing a number is slow, and the source's own text is most often the very same digits.
  const sent = source.get('ts_ms') as Json;
  return isWholeNumber(sent) ? sent : String(changedAt);
}

function lastMembers({ message: { properties }, schemaVersion }: LogRow): string {
  if (properties.size === 0 && schemaVersion === undefined) return ',"__schemaVersion":null,"__properties":{}}';
  const property = textOf(properties.get('schemaVersion') ?? '');
  const version = isWholeNumber(property) ? integerOf(property) : undefined;
  return `,"__schemaVersion":${version ?? schemaVersion ?? null},"__properties":${properties.text}}`;
}

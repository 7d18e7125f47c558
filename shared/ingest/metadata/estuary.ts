import type { JsonObject } from '../../json/object.ts';
import { arrayOf, type Json, quote } from '../../json/text.ts';
import type { LogRow } from '../../model/row.ts';
import { keyValue } from '../../state/keys.ts';

/** `_meta` and `flow_published_at`. Uuids, positions and times hold nothing that needs an escape. */
export function estuaryColumns(row: LogRow): string {
  const { uuid, position, publishedAt } = row.identity;
  let meta = `"_meta":{"uuid":"${uuid}","op":"${row.op}","source":${row.source.text},"position":"${position}"`;
  if (row.key) meta += `,"key":${keyText(row.key)}`;
  if (row.before) meta += `,"before":${row.before.text}`;
  if (row.partial) meta += `,"partial":true${nulls(row.columns)}`;
  if (row.inherited) meta += ',"inherited":true';
  if (row.truncate) meta += ',"truncate":true';
  if (row.shadowed) meta += `,"shadowed":${row.shadowed.text}`;
  if (row.repairs.length > 0) meta += `,"repairs":${arrayOf(row.repairs.map(quote))}`;
  return `${meta}},"flow_published_at":"${publishedAt}"`;
}

const BEFORE_POSITION = '"_meta":{"uuid":"","op":"","source":,"position":"'.length;

/** Where the position stands in the text that `estuaryColumns` gives. */
export function positionOffset({ identity, op, source }: LogRow): number {
  return BEFORE_POSITION + identity.uuid.length + op.length + source.text.length;
}

/** `_meta.key`: each value as text, in one spelling, so that `1`, `"1"` and `"\u0031"` are one key. */
function keyText(key: JsonObject): Json {
  const { labels } = key.shape;
  let text = '{';
  for (let at = 0; at < labels.length; at++) text += labels[at] + keyValue(key.values[at] as Json);
  return `${text}}`;
}

/** In a table, an absent column and a null one look alike, so a partial row lists the nulls that it means. */
function nulls(columns: JsonObject): string {
  if (!columns.values.includes('null')) return '';
  return `,"nulls":${arrayOf(columns.names.filter((_, at) => columns.values[at] === 'null').map(quote))}`;
}

// CloudEvents in the structured JSON format.
import type { JsonObject } from '../../json/object.ts';
import { kindOf } from '../../json/text.ts';
import { unsupported } from './foreign.ts';
import { strictBase64, type Wrapper } from './wrapper.ts';

const VERSIONS = ['1.0', '0.3'];
const REQUIRED = ['id', 'source', 'type'];
const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/i;

// That converter moves the operation and the position out of the data, which would then pass for a plain row.
const FROM_DEBEZIUM = unsupported("the output of Debezium's CloudEventsConverter", 'Use JsonConverter');

export function cloudEvent(object: JsonObject): Wrapper | undefined {
  if (!VERSIONS.includes(object.string('specversion') ?? '')) return undefined;
  const attributes = object.members().filter(([name]) => name !== 'data' && name !== 'data_base64');
  const scalar = attributes.every(([, value]) => kindOf(value) !== 'object' && kindOf(value) !== 'array');
  if (!scalar || !REQUIRED.every((name) => object.string(name))) return undefined;
  const time = object.string('time') ?? '';
  return {
    content: contentOf(object),
    properties: attributes,
    key: object.string('partitionkey'),
    eventTime: (RFC_3339.test(time) && Date.parse(time)) || undefined,
  };
}

/** An event whose data is no row (text, a list, nothing) is a row itself, so that nothing of it is lost. */
function contentOf(object: JsonObject): Wrapper['content'] {
  const data = object.object('data');
  if (object.has('iodebeziumop') && !data?.has('op')) return FROM_DEBEZIUM;
  if (data) return data;
  const base64 = object.string('data_base64');
  const isJson = /json/i.test(object.string('datacontenttype') ?? 'json');
  return base64 && isJson ? strictBase64(base64) : object;
}

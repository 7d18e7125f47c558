// DynamoDB's change records, as its Kinesis destination writes them or as a pipe forwards them from its own stream.

import { elementsOf, JsonObject, type Member, objectOf } from '../../json/object.ts';
import { arrayOf, type Json, textOf } from '../../json/text.ts';
import type { Op } from '../../model/change.ts';
import type { Document } from '../../model/outcome.ts';
import { sourcePosition } from '../../model/position.ts';
import { declaredByValues } from './declarations.ts';
import { digits } from './positions.ts';
import { broken, type Producer, type Reading, sourceOf } from './producer.ts';
import { ValueRepairer } from './repairer.ts';

export const dynamodb: Producer = { name: 'dynamodb', noun: 'a DynamoDB record', read };

const OPS = new Map<string | undefined, Op>([
  ['INSERT', 'c'],
  ['MODIFY', 'u'],
  ['REMOVE', 'd'],
]);
/** DynamoDB's own limit. Each level of a list is scanned anew, so a much deeper one would be slow. */
const MAX_DEPTH = 32;
const IMAGES = ['Keys', 'NewImage', 'OldImage'];

function read({ object }: Document): Reading | undefined {
  const record = object.object('dynamodb');
  if (!record || !object.has('eventName')) return undefined;
  if (!record.object('Keys') && object.string('eventSource') !== 'aws:dynamodb') return undefined;
  const op = OPS.get(object.string('eventName'));
  if (!op) return broken(dynamodb, 'its eventName is not INSERT, MODIFY or REMOVE');

  const repairer = new ValueRepairer();
  const sent = IMAGES.map((name) => record.object(name));
  const images = sent.map((item) => item && plainItem(item, repairer, 0));
  if (sent.some((item, at) => item && !images[at])) {
    return broken(dynamodb, `an attribute is not a typed value, or is nested past ${MAX_DEPTH} levels`);
  }
  const [keys, after, before] = images;
  if (!keys?.size) return broken(dynamodb, 'it has no Keys');
  const columns = op === 'd' ? (before ?? keys) : after;
  if (!columns) return broken(dynamodb, 'it has no NewImage', "Set the stream's view type to NEW_AND_OLD_IMAGES");

  const own = [...object.without('dynamodb').members(), ...record.members().filter(([name]) => !IMAGES.includes(name))];
  const micros = microsOf(record);
  const position = sourcePosition(digits(record, 'SequenceNumber'));
  return [
    {
      op,
      columns,
      before: op === 'd' ? undefined : before,
      source: sourceOf(JsonObject.from(own), {
        ts_ms: micros && Math.floor(micros / 1000),
        table: object.string('tableName') ?? /:table\/([^/]+)/.exec(object.string('eventSourceARN') ?? '')?.[1],
      }),
      snapshot: false,
      position,
      positionUnreadable: record.has('SequenceNumber') && position === undefined,
      micros,
      keyColumns: keys.names,
      messageKey: keys,
      types: declaredByValues(sent[1] ?? JsonObject.EMPTY, (value) => (value.has('B') ? 'binary' : undefined)),
      repairs: repairer.repairs,
    },
  ];
}

/** The time is in seconds, milliseconds or microseconds. Where the record does not say which, its size does. */
function microsOf(record: JsonObject): number | undefined {
  const time = Number(record.get('ApproximateCreationDateTime'));
  const precision = record.string('ApproximateCreationDateTimePrecision');
  const unit =
    precision === 'MICROSECOND' || time >= 1e14 ? 1 : precision === 'MILLISECOND' || time >= 1e11 ? 1e3 : 1e6;
  const micros = Math.round(time * unit);
  return Number.isSafeInteger(micros) && micros >= 0 ? micros : undefined;
}

function plainItem(item: JsonObject, repairer: ValueRepairer, depth: number): JsonObject | undefined {
  const plain = item.map((name) => plainValue(item.object(name), repairer, depth));
  return plain.size === item.size ? plain : undefined;
}

function plainValue(typed: JsonObject | undefined, repairer: ValueRepairer, depth: number): Json | undefined {
  if (typed?.size !== 1 || depth > MAX_DEPTH) return undefined;
  const [type, value] = typed.members()[0] as Member;
  if (value === 'null') return value;
  switch (type) {
    case 'S':
    case 'B':
    case 'BOOL':
    case 'SS':
    case 'BS':
      return value;
    case 'NULL':
      return 'null';
    case 'N':
      return repairer.number(textOf(value));
    case 'NS':
      return plainList(value, (element) => repairer.number(textOf(element)));
    case 'L':
      return plainList(value, (element) => plainValue(objectOf(element), repairer, depth + 1));
    case 'M': {
      const map = typed.object('M');
      return map && plainItem(map, repairer, depth + 1)?.text;
    }
    default:
      return undefined;
  }
}

function plainList(list: Json, plain: (element: Json) => Json | undefined): Json | undefined {
  const elements = elementsOf(list)?.map(plain);
  return elements?.every((element) => element !== undefined) ? arrayOf(elements) : undefined;
}

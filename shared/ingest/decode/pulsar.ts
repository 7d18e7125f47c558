// The two JSON forms of Apache Pulsar's Kinesis sink.
import { JsonObject, type Member } from '../../json/object.ts';
import { type JsonKind, kindOf, textOf } from '../../json/text.ts';
import { unsupported } from './foreign.ts';
import { strictBase64, type Wrapper } from './wrapper.ts';

type MemberKinds = ReadonlyMap<string, JsonKind | 'any'>;

const FULL_MESSAGE: MemberKinds = new Map([
  ['payloadBase64', 'string'],
  ['properties', 'object'],
  ['encryptionCtx', 'object'],
]);

const EXPANDED: MemberKinds = new Map([
  ['topicName', 'string'],
  ['key', 'string'],
  ['payload', 'any'],
  ['properties', 'object'],
  ['eventTime', 'number'],
]);

const QUALIFIED_TOPIC = /^(?:non-)?persistent:\/\//;
const ENCRYPTED = unsupported('an encrypted Pulsar message', 'Give the sink the key, so that it decrypts');

/** `FULL_MESSAGE_IN_JSON`. */
export function pulsarMessage(object: JsonObject): Wrapper | undefined {
  const payload = object.string('payloadBase64');
  if (payload === undefined || !fits(object, FULL_MESSAGE)) return undefined;
  return {
    content: object.has('encryptionCtx') ? ENCRYPTED : strictBase64(payload),
    properties: object.object('properties')?.members() ?? [],
  };
}

/** `FULL_MESSAGE_IN_JSON_EXPAND_VALUE`, with or without `jsonFlatten`. */
export function pulsarExpanded(sent: JsonObject): Wrapper | undefined {
  const topic = sent.string('topicName');
  if (topic === undefined) return undefined;
  const object = regroup(regroup(sent, 'payload'), 'properties');
  // A plain row may have columns topicName and payload. Unless the topic is in Pulsar's form, require a third member.
  const convincing = QUALIFIED_TOPIC.test(topic) ? object.size > 1 : object.size > 2 && object.object('payload');
  if (!convincing || !fits(object, EXPANDED)) return undefined;
  return {
    content: object.object('payload') ?? payloadBytes(textOf(object.get('payload') ?? 'null')),
    properties: object.object('properties')?.members() ?? [],
    key: object.string('key'),
    topic: topic.slice(topic.lastIndexOf('/') + 1).replace(/-partition-\d+$/, '') || undefined,
    eventTime: object.integer('eventTime') || undefined,
  };
}

function fits(object: JsonObject, layout: MemberKinds): boolean {
  return object.members().every(([name, value]) => {
    const kind = layout.get(name);
    return kind !== undefined && (kind === 'any' || kind === kindOf(value) || value === 'null');
  });
}

/** Undoes the first level of `jsonFlatten`. Deeper names keep their dots, since a column's own name may have some. */
function regroup(object: JsonObject, group: string): JsonObject {
  const prefix = `${group}.`;
  const inside = object.members().filter(([name]) => name.startsWith(prefix));
  if (inside.length === 0 || object.has(group)) return object;
  const members = inside.map(([name, value]): Member => [name.slice(prefix.length), value]);
  return object.filter((name) => !name.startsWith(prefix)).with(group, JsonObject.from(members).text);
}

/** A topic without a schema gives its bytes in base64; one of strings gives the text. */
function payloadBytes(text: string): Buffer {
  const decoded = text === 'null' ? undefined : strictBase64(text);
  return Buffer.isBuffer(decoded) ? decoded : Buffer.from(text);
}

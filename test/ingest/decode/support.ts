import { createHash } from 'node:crypto';
import { decodeObject } from '../../../shared/ingest/decode/object.ts';
import { decodeRecord } from '../../../shared/ingest/decode/record.ts';
import { bytesOf, messageFrom } from '../../../shared/model/message.ts';

const SHARD = { transport: 'kinesis', id: 'stream/shard', label: 'stream/shard', table: 'stream' };

export function recordMessage(data, more = {}) {
  return messageFrom(SHARD, '7', 1000, { key: 'outer', data, ...more });
}

export function objectMessage(name = undefined) {
  const origin = { transport: 'object', id: 'file', label: 'file', table: 'file' };
  return messageFrom(name === undefined ? origin : { ...origin, object: { key: name } }, '', 1000);
}

export function fromRecord(data) {
  return decodeRecord(recordMessage(bytesOf(data)));
}

export async function* chunksOf(data, sizes = [65536]) {
  const bytes = bytesOf(data);
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    const size = sizes[turn % sizes.length];
    yield bytes.subarray(at, at + size);
    at += size;
  }
}

export async function fromBody(body, { name = undefined, ...options } = {}) {
  const decoded = [];
  for await (const batch of decodeObject(body, objectMessage(name), options)) decoded.push(...batch);
  return decoded;
}

export function fromFile(data, { sizes = undefined, ...options } = {}) {
  return fromBody(chunksOf(data, sizes), options);
}

/** Each event in a word: a document's text, a rejection's code, a skip's reason. */
export function brief(decoded) {
  return decoded.map((each) => each.object?.text ?? each.code ?? each.reason ?? each.kind);
}

/** All that later stages can see of each event. */
export function inFull(decoded) {
  return decoded.map(({ object, message, work: _, ...rest }) => ({
    ...rest,
    text: object?.text,
    message: message && {
      ...message,
      properties: message.properties.text,
      data: bytesOf(message.data).toString('latin1'),
    },
  }));
}

export function pathsOf(decoded) {
  return decoded.map(({ message }) => message.path);
}

export function bytes(...parts) {
  return Buffer.concat(parts.map((part) => Buffer.from(part)));
}

export function latin1(text) {
  return Buffer.from(text, 'latin1');
}

function varint(number) {
  return number < 128 ? [number] : [(number & 127) | 128, ...varint(number >>> 7)];
}

/** A protobuf field: a number is a varint, anything else is length-delimited. */
export function field(number, value) {
  if (typeof value === 'number') return bytes(varint(number << 3), varint(value));
  return bytes(varint((number << 3) | 2), varint(Buffer.byteLength(value)), value);
}

export function sealed(protobuf) {
  return bytes([0xf3, 0x89, 0x9a, 0xc2], protobuf, createHash('md5').update(protobuf).digest());
}

/** A KPL aggregate in which record `n` has the key `key-n`. */
export function aggregate(records) {
  const keys = records.map((_, at) => field(1, `key-${at}`));
  return sealed(Buffer.concat([...keys, ...records.map((data, at) => field(3, bytes(field(1, at), field(3, data))))]));
}

export function logBatch(messages, messageType = 'DATA_MESSAGE') {
  const logEvents = messages.map((message, at) => ({ id: `e${at}`, timestamp: 5000 + at, message }));
  return JSON.stringify({ messageType, owner: '1', logGroup: 'g', logStream: 's', subscriptionFilters: [], logEvents });
}

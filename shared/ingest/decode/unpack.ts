import { hasMagic } from '../../json/ascii.ts';
import type { Refusal } from '../../model/outcome.ts';
import { type Allowance, MAX_LAYERS, TOO_MANY_LAYERS } from './allowance.ts';
import { utf16Of, withoutBom } from './encoding.ts';
import { BINARY, foreignFormat, looksBinary, unsupported } from './foreign.ts';
import { decompress, isGzip } from './gzip.ts';
import { isAggregate } from './kpl.ts';

/** A zero, then a schema id of four bytes. */
const CONFLUENT_PREFIX = 5;
/** A three, then 0 for plain or 5 for zlib, then a schema version id of sixteen bytes. */
const GLUE_PREFIX = 18;

const STARTS_AS_JSON = /^\s*(?:(?:\[\s*)?\{\s*["}]|\[\s*\]\s*$|null\s*$)/;
const REGISTERED_BINARY = unsupported('Avro or Protobuf behind a schema-registry prefix', 'Use a JSON serializer');

/** Takes off what lies around one payload: gzip, a schema-registry prefix, UTF-16. A KPL aggregate is left whole. */
export function unpack(packed: Buffer, allowance: Allowance): Buffer | Refusal {
  let bytes = packed;
  for (let layers = 0; isGzip(bytes); layers++) {
    const inner = layers < MAX_LAYERS ? decompress(bytes, allowance) : TOO_MANY_LAYERS;
    if (!Buffer.isBuffer(inner)) return inner;
    bytes = inner;
  }
  if (isAggregate(bytes)) return bytes;
  const text = withoutBom(utf16Of(bytes)?.convert(bytes, true) ?? bytes);
  if (startsAsJson(text)) return text;
  const registered = afterRegistryPrefix(text, allowance);
  if (Buffer.isBuffer(registered) && startsAsJson(registered)) return registered;
  const foreign = foreignFormat(text);
  if (foreign) return foreign;
  if (registered) return Buffer.isBuffer(registered) ? REGISTERED_BINARY : registered;
  return looksBinary(text) ? BINARY : text;
}

export function startsAsJson(bytes: Buffer): boolean {
  return STARTS_AS_JSON.test(bytes.toString('latin1', 0, 256));
}

function afterRegistryPrefix(bytes: Buffer, allowance: Allowance): Buffer | Refusal | undefined {
  if (bytes[0] === 0 && bytes.length > CONFLUENT_PREFIX) return bytes.subarray(CONFLUENT_PREFIX);
  if (bytes.length <= GLUE_PREFIX) return undefined;
  if (hasMagic(bytes, '\x03\x05')) return decompress(bytes.subarray(GLUE_PREFIX), allowance);
  return hasMagic(bytes, '\x03\x00') ? bytes.subarray(GLUE_PREFIX) : undefined;
}

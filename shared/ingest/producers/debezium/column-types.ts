import { JsonObject } from '../../../json/object.ts';
import { decimalType, type GivenType, OPEN_DECIMAL, SHORT_BITS_BYTES } from '../../../model/types.ts';
import { digits } from '../positions.ts';

/** By the end of a logical type's name. A time of day stays text: Delta has no such type, and MySQL's passes 24 hours. */
const LOGICAL = new Map<string | undefined, GivenType>([
  ['Date', 'date'],
  ['IsoDate', 'date'],
  ['Time', 'string'],
  ['MicroTime', 'string'],
  ['NanoTime', 'string'],
  ['Timestamp', 'timestamp_ntz'],
  ['MicroTimestamp', 'timestamp_ntz'],
  ['NanoTimestamp', 'timestamp_ntz'],
  ['IsoTimestamp', 'timestamp_ntz'],
  ['ZonedTimestamp', 'timestamp'],
  ['Json', 'variant:text'],
  ['VariableScaleDecimal', OPEN_DECIMAL],
]);

const PRIMITIVE = new Map<string | undefined, GivenType>([
  ['boolean', 'boolean'],
  ['int8', 'int'],
  ['int16', 'int'],
  ['int32', 'int'],
  ['int64', 'long'],
  ['float', 'float'],
  ['double', 'double'],
  ['string', 'string'],
  ['bytes', 'binary'],
  ['array', 'variant'],
  ['map', 'variant'],
  ['struct', 'variant'],
]);

const LOGICAL_NAME = /^(?:org\.apache\.kafka\.connect\.data|io\.debezium\.(?:data|time))\.(\w+)$/;

/** With `column.propagate.source.type`, these parameters tell a decimal that is sent as a string. */
const SOURCE_COLUMN = '__debezium.source.column';

/** The type of a field of a schema, for its values as logical-types.ts leaves them. */
export function columnType(field: JsonObject): GivenType | undefined {
  const logical = LOGICAL_NAME.exec(field.string('name') ?? '')?.[1];
  const parameters = field.object('parameters') ?? JsonObject.EMPTY;
  const number = (name: string): number => Number(digits(parameters, name));
  if (logical === 'Decimal') return decimalType(number('connect.decimal.precision'), number('scale'));
  if (logical === 'Bits') return bitsType(number('length'));
  if (
    field.string('type') === 'string' &&
    /^(?:NUMERIC|DECIMAL)\b/.test(parameters.string(`${SOURCE_COLUMN}.type`) ?? '')
  ) {
    return decimalType(number(`${SOURCE_COLUMN}.length`), number(`${SOURCE_COLUMN}.scale`));
  }
  return LOGICAL.get(logical) ?? PRIMITIVE.get(field.string('type'));
}

function bitsType(length: number): GivenType {
  if (length <= 8 * SHORT_BITS_BYTES) return 'int:bits';
  if (length < 64) return 'long:bits';
  // 38 digits hold 126 bits.
  return length <= 126 ? `${decimalType(String(2n ** BigInt(length)).length, 0)}:bits` : 'binary';
}

// The type of a column that nobody has given one. Queries rely on the types that tables and views have without
// `sourceTypes`, so there each keeps a rule of its own.
import { MAX_DIGITS } from '../json/repairs.ts';
import type { DataType } from '../model/types.ts';
import type { Profile } from './profile.ts';
import { NO_EXTENT, numberType, together } from './widen.ts';

export type Inference = (values: Profile) => DataType;

/** With `sourceTypes`: the type that holds every value. Text holds anything. */
export function commonType(values: Profile): DataType {
  const { kinds } = values;
  if (kinds.has('object')) return 'variant';
  if (kinds.has('boolean')) return kinds.has('number') || values.hasNonBoolean ? 'string' : 'boolean';
  if (!kinds.has('number') || values.hasNonNumber) return 'string';
  return numberType(values.extents.reduce(together, NO_EXTENT), values) ?? 'string';
}

/** A table's new column: the first value sets the kind, but any object or array overrides it. */
export function firstType(values: Profile): DataType {
  const [first] = values.kinds;
  if (first === undefined || values.kinds.has('object')) return 'variant';
  if (first === 'number') return numberType(values.ofNumbers, values) ?? 'double';
  return first === 'boolean' ? 'boolean' : 'string';
}

/** A rebuilt table's column: as a new one, unless that would leave values out. */
export function rebuiltType(values: Profile): DataType {
  return commonType(values) === 'string' ? 'string' : firstType(values);
}

/** A view's column: the narrowest type for values of one kind, and text for a mixture. */
export function narrowestType(values: Profile): DataType {
  const { kinds, writtenScale, ofNumbers } = values;
  if (kinds.size !== 1 || kinds.has('string')) return 'string';
  if (kinds.has('boolean')) return 'boolean';
  if (kinds.has('object')) return 'variant';
  if (values.hasExponent || ofNumbers.whole + writtenScale > MAX_DIGITS) {
    return values.arePrintedDoubles ? 'double' : 'string';
  }
  return writtenScale === 0 && ofNumbers.integerBits <= 64 ? 'long' : `decimal(${MAX_DIGITS},${writtenScale})`;
}

// Which types hold which numbers. A column widens to a type that holds all of its numbers, so none is ever rounded. A
// number that no such type holds is refused, and stays so: whatever the column takes later only narrows the choice.
import { MAX_DIGITS } from '../json/repairs.ts';
import { type DataType, OPEN_DECIMAL, USUAL_SCALE } from '../model/types.ts';
import { type Conversion, isFloat, isNumeric } from './conversion.ts';
import { DOUBLE_DIGITS, exactOf, FLOAT_DIGITS, longOf, survivesDouble } from './numbers.ts';
import { decimalOf } from './schema.ts';

/** More digits or bits than any type has. */
export const TOO_MANY = 99;

/** The room that a number needs, or that several need together. */
export interface Extent {
  /** Digits before and after the point. */
  readonly whole: number;
  readonly scale: number;
  /** The bits of the smallest integer type, and of the smallest floating-point type, that holds it. */
  readonly integerBits: number;
  readonly floatBits: number;
}

export const NO_EXTENT: Extent = { whole: 0, scale: 0, integerBits: 32, floatBits: 32 };

const FLOATING = { whole: TOO_MANY, scale: TOO_MANY, integerBits: TOO_MANY };

export function extentOf(text: string): Extent {
  const exact = exactOf(text);
  // NaN or an infinity.
  if (!exact) return { ...FLOATING, floatBits: 32 };
  const { digits, exponent } = exact;
  const long = exponent < 0 ? undefined : longOf(text);
  return {
    whole: Math.min(Math.max(digits.length + exponent, 0), TOO_MANY),
    scale: Math.min(Math.max(-exponent, 0), TOO_MANY),
    integerBits: long === undefined ? TOO_MANY : BigInt.asIntN(32, long) === long ? 32 : 64,
    floatBits: digits.length <= FLOAT_DIGITS && isFloat(text) ? 32 : survivesDouble(text) ? 64 : TOO_MANY,
  };
}

export function together(a: Extent, b: Extent): Extent {
  return {
    whole: Math.max(a.whole, b.whole),
    scale: Math.max(a.scale, b.scale),
    integerBits: Math.max(a.integerBits, b.integerBits),
    floatBits: Math.max(a.floatBits, b.floatBits),
  };
}

export function holds({ type, rounds }: Conversion, extent: Extent): boolean {
  if (type === 'int' || type === 'long') return extent.integerBits <= (type === 'int' ? 32 : 64);
  if (type === 'float') return extent.floatBits <= 32;
  if (type === 'double') return rounds || extent.floatBits <= 64;
  const { precision = 0, scale = 0 } = decimalOf(type) ?? {};
  return extent.whole <= precision - scale && extent.scale <= scale;
}

/** Whether a column can take the type `to` whatever values it has. */
export function covers(to: Conversion, from: DataType): boolean {
  if (from === 'date') return to.type === 'date' || to.type.startsWith('timestamp');
  return to.type === from || (isNumeric(from) && isNumeric(to.type) && holds(to, extentOfType(from)));
}

/** The narrowest type that covers both. Text covers all. */
export function covering(a: DataType, b: DataType): DataType {
  if (covers({ type: a }, b)) return a;
  if (covers({ type: b }, a)) return b;
  if (!isNumeric(a) || !isNumeric(b)) return 'string';
  const { whole, scale } = together(extentOfType(a), extentOfType(b));
  if (whole + scale <= MAX_DIGITS) return `decimal(${whole + scale},${scale})`;
  // Not every value would fit this, but a column widens to the values that it really meets.
  return whole === TOO_MANY ? 'double' : OPEN_DECIMAL;
}

function extentOfType(type: DataType): Extent {
  if (type === 'int') return { whole: 10, scale: 0, integerBits: 32, floatBits: 64 };
  if (type === 'long') return { whole: 19, scale: 0, integerBits: 64, floatBits: TOO_MANY };
  const decimal = decimalOf(type);
  if (!decimal) return { ...FLOATING, floatBits: type === 'float' ? 32 : 64 };
  const { precision, scale } = decimal;
  const integerBits = scale > 0 || precision > 18 ? TOO_MANY : precision > 9 ? 64 : 32;
  return { whole: precision - scale, scale, integerBits, floatBits: precision <= DOUBLE_DIGITS ? 64 : TOO_MANY };
}

/** How numbers were written, which hints at those that will follow. */
export interface Style {
  readonly hasPoint: boolean;
  readonly looksFloat: boolean;
}

/** A type that holds these numbers, with room for more like them. */
export function numberType({ whole, scale, integerBits, floatBits }: Extent, style: Style): DataType | undefined {
  const room = MAX_DIGITS - whole;
  if (floatBits <= 64 && (style.looksFloat || scale > room)) return 'double';
  if (scale > room) return undefined;
  if (scale === 0 && !style.hasPoint) return integerBits <= 64 ? 'long' : `decimal(${MAX_DIGITS},0)`;
  return `decimal(${MAX_DIGITS},${Math.max(scale, Math.min(USUAL_SCALE, room))})`;
}

export interface Widened {
  readonly type: DataType;
  /** Of the numbers that it takes. */
  readonly held: Extent;
  readonly refused: readonly Extent[];
}

/** Widens a column of numbers. It keeps those in `held`, then those that already fit, then as many others as it can. */
export function widen(
  column: Conversion,
  held: readonly Extent[],
  offered: readonly Extent[],
  looksFloat: boolean,
): Widened {
  const style = {
    hasPoint: column.type === 'double' || (decimalOf(column.type)?.scale ?? 0) > 0,
    // Sums over a decimal are exact, and stay so for as long as any decimal holds its numbers.
    looksFloat: looksFloat && !column.isGiven && !decimalOf(column.type),
  };
  const typeFor = (extent: Extent): DataType | undefined => {
    if (holds(column, extent)) return column.type as DataType;
    return column.rounds ? 'double' : numberType(extent, style);
  };
  const fits = (extent: Extent): number => Number(holds(column, extent));
  const inOrder = offered.toSorted((a, b) => fits(b) - fits(a) || a.whole + a.scale - (b.whole + b.scale));
  const refused: Extent[] = [];
  let taken = NO_EXTENT;
  for (const extent of [...held, ...inOrder]) {
    if (typeFor(together(taken, extent))) taken = together(taken, extent);
    else refused.push(extent);
  }
  return { type: typeFor(taken) as DataType, held: taken, refused };
}

export const DAY_MS = 86_400_000;

const DATE = /^\d{4}-\d\d-\d\d$/;
const TIMESTAMP = /^(\d{4}-\d\d-\d\d)[T ]((?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d)(?:\.(\d+))?(Z|[+-]\d\d(?::?\d\d)?)?$/i;

/** Epoch milliseconds, rounded down, with both ends included. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

/** Days since 1970. */
export function daysOf(text: string): number | undefined {
  const ms = DATE.test(text) ? Date.parse(text) : Number.NaN;
  // `Date.parse` takes the 30th of February for a day in March.
  return new Date(ms).getUTCDate() === Number(text.slice(8)) ? ms / DAY_MS : undefined;
}

/** Microseconds since 1970, rounded down. A time without a zone is taken as UTC. */
export function microsOf(text: string): bigint | undefined {
  const [, date = '', time = '', fraction = '', zone = 'Z'] = TIMESTAMP.exec(text) ?? [];
  const days = daysOf(date);
  if (days === undefined) return undefined;
  const offset = zone.length === 1 ? 0 : 60 * Number(zone.slice(1, 3)) + (zone.length > 3 ? Number(zone.slice(-2)) : 0);
  const minutes = 60 * Number(time.slice(0, 2)) + Number(time.slice(3, 5)) - (zone[0] === '-' ? -offset : offset);
  const seconds = days * 86_400 + 60 * minutes + Number(time.slice(6));
  return BigInt(seconds) * 1_000_000n + BigInt(fraction.slice(0, 6).padEnd(6, '0'));
}

export function millisOf(micros: bigint): number {
  return Number(micros / 1000n) - (micros % 1000n < 0n ? 1 : 0);
}

export function earliest(times: Iterable<number>): number {
  let least = Infinity;
  for (const time of times) least = Math.min(least, time);
  return least;
}

/** The span of a pair of timestamp bounds as Parquet and Iceberg store them. Without one, a row may be of any time. */
export function spanOf(lower: Buffer | undefined, upper: Buffer | undefined): Span {
  return {
    from: lower?.length === 8 ? millisOf(lower.readBigInt64LE()) : -Infinity,
    to: upper?.length === 8 ? millisOf(upper.readBigInt64LE()) : Infinity,
  };
}

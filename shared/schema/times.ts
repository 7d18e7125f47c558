export const DAY_MS = 86_400_000;
export const DAY_MICROS = 86_400_000_000n;

/** Its groups are the date, hours, minutes, seconds, their fraction, and the zone's sign, hours and minutes. */
export const TIME_PATTERN =
  '([0-9]{4}-[0-9]{2}-[0-9]{2})(?:[Tt ]([01][0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9])(?:[.]([0-9]+))?)?(?: ?([+-])([0-9]{2})(?::?([0-9]{2}))?| ?UTC)?)?[Zz]?';

const TIME = new RegExp(`^${TIME_PATTERN}$`);

/** Epoch milliseconds, rounded down, with both ends included. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

/** Microseconds since 1970, rounded down. A date alone is its midnight, and a time without a zone is taken as UTC. */
export function microsOf(text: string): bigint | undefined {
  const [, date, hours = 0, minutes = 0, seconds = 0, fraction = '', sign, zoneHours = 0, zoneMinutes = 0] =
    TIME.exec(text) ?? [];
  if (date === undefined) return undefined;
  const midnight = Date.parse(date);
  // `Date.parse` takes the 30th of February for a day in March.
  if (new Date(midnight).getUTCDate() !== Number(date.slice(8))) return undefined;
  const offset = (sign === '-' ? -1 : 1) * (60 * Number(zoneHours) + Number(zoneMinutes));
  const whole = midnight / 1000 + 60 * (60 * Number(hours) + Number(minutes) - offset) + Number(seconds);
  return BigInt(whole) * 1_000_000n + BigInt(fraction.slice(0, 6).padEnd(6, '0'));
}

export function dateText(days: number): string {
  return new Date(days * DAY_MS).toISOString().slice(0, 10);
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

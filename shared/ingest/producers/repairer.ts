import { joinRepairs, NO_REPAIRS, type Repair } from '../../json/repairs.ts';
import { type Scanned, scan } from '../../json/scan.ts';
import type { JsonFault } from '../../json/scanner.ts';
import { type Json, quote } from '../../json/text.ts';

/** Makes one event's decoded values Variant-ready, as the scanner made the event, and lists what that took. */
export class ValueRepairer {
  repairs: readonly Repair[] = NO_REPAIRS;

  /** JSON that was sent inside a string. */
  scan(text: string): Scanned | JsonFault {
    const scanned = scan(text);
    if (scanned.ok) this.repairs = joinRepairs(this.repairs, scanned.repairs);
    return scanned;
  }

  /** Text as a number with the same digits. What JSON has no number for, such as `NaN`, stays text. */
  number(text: string): Json {
    const scanned = /^-?\d/.test(text) ? this.scan(text) : undefined;
    return scanned?.ok ? scanned.text : quote(text);
  }
}

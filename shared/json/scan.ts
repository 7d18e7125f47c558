import { JsonObject } from './object.ts';
import { NO_REPAIRS } from './repairs.ts';
import { JSON_LIMITS, type JsonFault, type JsonLimits, OWN_LIMITS, type ScannedAs, Scanner } from './scanner.ts';
import { Templates } from './templates.ts';

export type Scanned = ScannedAs<JsonObject>;

const eventTemplates = new Templates();
const ownTemplates = new Templates();

/** Accepts exactly what `JSON.parse` accepts, within `JSON_LIMITS`, and keeps each number and string as it was spelled. */
export function scan(text: string): Scanned | JsonFault {
  return scanWithin(JSON_LIMITS, eventTemplates, text);
}

/** Scans what Lakemark wrote itself. */
export function scanOwn(text: string): Scanned | JsonFault {
  return scanWithin(OWN_LIMITS, ownTemplates, text);
}

function scanWithin(limits: JsonLimits, templates: Templates, text: string): Scanned | JsonFault {
  const object = templates.match(text);
  if (object) return { ok: true, text: object.text, object, repairs: NO_REPAIRS };
  const scanned = new Scanner(text, limits, JsonObject).document();
  if (scanned.ok && scanned.object) templates.learn(text, scanned.object);
  return scanned;
}

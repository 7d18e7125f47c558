import { readDocument } from '../../../shared/ingest/producers/index.ts';
import { JsonObject } from '../../../shared/json/object.ts';
import { scan } from '../../../shared/json/scan.ts';

/** JSON text in which `raw('1.10')` stands for those very characters. */
export function json(value) {
  return typeof value === 'string' ? value : JSON.stringify(value).replace(/"<raw>(.*?)<\/raw>"/g, '$1');
}

export function raw(text) {
  return `<raw>${text}</raw>`;
}

export function messageWith({ key, properties = {} } = {}) {
  return {
    origin: { transport: 'kinesis', id: 'shard', label: 'changes/shard', table: 'changes' },
    sequence: '1',
    path: [],
    aggregated: false,
    publishTime: 0,
    key: key === undefined || Buffer.isBuffer(key) ? key : json(key),
    properties: scan(json(properties)).object ?? JsonObject.EMPTY,
    data: '',
  };
}

export function read(event, { inputFormat = 'auto', csv, ...message } = {}) {
  const { object, repairs } = scan(json(event));
  return readDocument({ kind: 'document', message: messageWith(message), object, repairs, csv }, inputFormat);
}

/** A change with its objects as JSON text, and without the fields that say nothing. */
export function shown(change) {
  const fields = Object.entries(change).filter(([, value]) => value && value.length !== 0);
  return Object.fromEntries(fields.map(([name, value]) => [name, value instanceof JsonObject ? value.text : value]));
}

/** The one change that an event gives. */
export function change(event, options) {
  const reading = read(event, options);
  if (reading.length !== 1) throw new Error(`Expected one change, not ${JSON.stringify(reading)}`);
  return shown(reading[0]);
}

export function skipped(reason) {
  return { kind: 'skip', reason };
}

import { JsonObject } from '../../json/object.ts';
import { quote } from '../../json/text.ts';
import { type Message, messageFrom, type Origin } from '../../model/message.ts';
import type { OpenObject } from '../../store/store.ts';
import type { Creation, Removal } from './s3.ts';

/** A folder that only partitions: `2026`, `01`, `2026-01-31`, `20260131T08`, `dt=2026-01-31`. */
const PARTITION_FOLDER = /^(?:\d{1,4}|\d{4}[-_]?\d\d(?:[-_]?\d\d(?:[-_T ]?\d\d[\d:.Z-]*)?)?|.*=.*|\.*)$/s;

/** The message for a whole object or file. Its table is named after its key unless one is given. */
export function objectMessage(
  uri: string,
  { key, etag, versionId, lastModified, metadata }: Omit<OpenObject, 'body' | 'size' | 'close'>,
  { sequencer, table = tableOfObject(key) }: { readonly sequencer?: string | undefined; readonly table?: string } = {},
): Message {
  const object = { key, etag, ...(versionId && { versionId }), sequencer };
  const origin: Origin = { transport: 'object', id: `${uri}\n${etag}\n${lastModified}`, label: uri, table, object };
  const properties = JsonObject.from(Object.entries(metadata).map(([name, value]) => [name, quote(value)]));
  return messageFrom(origin, '', lastModified, { properties });
}

/** The message for an object of which only the notification is left. */
export function absentObject(notification: Creation | Removal): Message {
  const { bucket, key, time, sequencer } = notification;
  const { etag = '', versionId } = notification.kind === 'created' ? notification : {};
  return objectMessage(
    `s3://${bucket}/${key}`,
    { key, etag, versionId, lastModified: time, metadata: {} },
    { sequencer },
  );
}

/** The nearest folder that does more than partition, or else the file's stem. */
export function tableOfObject(key: string): string {
  const folders = key.split('/');
  const file = folders.pop() ?? '';
  const stem = file.replace(/\.gz(?:ip)?$/i, '').replace(/(?<=.)\.[^.]*$/, '');
  return folders.findLast((folder) => !PARTITION_FOLDER.test(folder)) ?? (stem || 'objects');
}

// The quarantine holds originals, which may be of any table and need not be JSON. One that a producer can read is judged by
// its changes, and any other by its text.
import { isUtf8 } from 'node:buffer';
import { asInItsRun } from '../../flags/of-input.ts';
import { pathsAsSent } from '../../flags/renames.ts';
import type { Flags } from '../../flags/schema.ts';
import { resolveTable } from '../../flags/tables.ts';
import { Allowance } from '../../ingest/decode/allowance.ts';
import { decodeEvent } from '../../ingest/decode/event.ts';
import { decodeRecord } from '../../ingest/decode/record.ts';
import { unpack } from '../../ingest/decode/unpack.ts';
import { defaultTable } from '../../ingest/pipeline/batch.ts';
import { readDocument } from '../../ingest/producers/index.ts';
import { RecordDecoder, type SchemaRegistry } from '../../ingest/registry/registry.ts';
import { listQuarantine, quarantineLine, readQuarantine, rejectionOf } from '../../log/quarantine.ts';
import type { LakeTable } from '../../log/tables.ts';
import { collect, groupBy } from '../../model/collections.ts';
import { bytesOf, type Message } from '../../model/message.ts';
import type { Decoded, Rejection } from '../../model/outcome.ts';
import { sourceTableName } from '../../model/source.ts';
import type { RewritableStore } from '../../store/store.ts';
import { type Edit, edited, replace } from '../rewrite/objects.ts';
import { textsAt } from './selection.ts';

/** A member in JSON or nearly so: with any quotes, inside a string, or in DynamoDB's wrapper. */
const MEMBER = /["']([^"'\n]{1,128})["']\s*:\s*(?:\{\s*"[SN]"\s*:\s*)?(?:"([^"\n]*)|'([^'\n]*)|([^\s,{}[\]]+))/g;
const TABLE_MEMBERS = ['table', 'collection', 'table-name', 'tablename'];

/** Without its column's name, only a value like this says whose event it is. A number may be anyone's. */
const TELLING = /^(?=.*\p{L}).{6,}$/u;

export interface QuarantineSearch {
  readonly flags: Flags;
  readonly table: LakeTable;
  /** Those of the lake. */
  readonly tables: readonly string[];
  readonly registry: SchemaRegistry | undefined;
  /** Whether a row with these values, published then, is one of the erased. */
  readonly isErased: (textsOf: (column: string) => readonly string[], publishTime: number) => boolean;
}

export interface FoundInQuarantine {
  readonly events: number;
  /** Those events, and the records that they came in. */
  readonly messages: readonly Message[];
  /** Originals that are whole files or no text, or that are broken and do not say whose they are. They may hold anything. */
  readonly unreadable: number;
  remove(): Promise<void>;
}

export async function searchQuarantine(lake: RewritableStore, wanted: QuarantineSearch): Promise<FoundInQuarantine> {
  const stored = await collect(listQuarantine(lake));
  const decoder = new RecordDecoder(wanted.registry);
  // An edit cannot wait, so the schemas of Avro records are fetched first.
  for (const { key } of stored) {
    for await (const { scope, message } of readQuarantine(lake, key))
      if (scope === 'record') await decoder.decode(message);
  }
  let [events, unreadable] = [0, 0];
  const edit: Edit<Message[]> = (lines) => {
    const found: Message[] = [];
    const kept = lines.flatMap((line) => {
      const rejection = rejectionOf(line);
      if (rejection.scope === 'object' && mayFeedTable(rejection, wanted)) unreadable++;
      const parts = partsOf(rejection, decoder);
      const owners = parts.map((part) => ownerOf(part, wanted));
      const others = parts.filter((_, at) => owners[at] !== 'erased');
      unreadable += owners.filter((owner) => owner === 'unknown').length;
      if (others.length === parts.length) return line;
      events += parts.length - others.length;
      found.push(...[rejection, ...parts.filter((part) => !others.includes(part))].map(({ message }) => message));
      // The other events of its record stay, and keep their places in it.
      return others.map((part) =>
        quarantineLine(
          part.kind === 'rejection'
            ? { ...part, epochs: rejection.epochs }
            : { ...rejection, scope: part.scope ?? 'event', message: part.message },
        ),
      );
    });
    return found.length > 0 ? { lines: kept, found } : undefined;
  };
  const objects = await collect(edited(lake, stored, edit));
  return {
    events,
    messages: objects.flatMap(({ found }) => found),
    unreadable,
    async remove() {
      for (const object of objects) await (object.isEmpty ? lake.delete([object.key]) : replace(lake, object, edit));
    },
  };
}

type Part = Exclude<Decoded, { kind: 'skip' }>;

function partsOf({ scope, message }: Rejection, decoder: RecordDecoder): Part[] {
  if (scope === 'object') return [];
  const decoded = scope === 'record' ? (decoder.decodeAtOnce(message) ?? decodeRecord(message)) : decodeEvent(message);
  return decoded.filter((each) => each.kind !== 'skip');
}

/** Of a file that a replay would read again. One whose name is no table's may have any table's events. */
function mayFeedTable({ message, inputFlags }: Rejection, { flags, table, tables }: QuarantineSearch): boolean {
  const { name } = resolveTable(flags, defaultTable(asInItsRun(flags, inputFlags), message));
  return table.related.includes(name) || !tables.includes(name);
}

function ownerOf(part: Part, { flags, table, tables, isErased }: QuarantineSearch): 'erased' | 'other' | 'unknown' {
  const { message } = part;
  const holds = (textsOf: (path: string) => readonly string[]): boolean =>
    isErased((path) => pathsAsSent(table.flags.renameColumns, path).flatMap(textsOf), message.publishTime);
  const isOurs = (name: string): boolean => table.related.includes(resolveTable(flags, name).name);
  const reading = part.kind === 'document' ? readDocument(part, 'auto') : undefined;
  if (reading && !('kind' in reading) && !reading.some(({ plain }) => plain)) {
    const isFound = reading.some(
      ({ source, columns, before, messageKey }) =>
        isOurs(sourceTableName(source) ?? defaultTable(flags, message)) &&
        [columns, before, messageKey].some((image) => holds((path) => textsAt(image, path))),
    );
    return isFound ? 'erased' : 'other';
  }
  const value = part.kind === 'document' && part.scope ? part.object.text : unpacked(message);
  const text = unescaped(`${value}\n${message.keyAsJson ?? message.key ?? ''}\n${message.properties.text}`);
  const members = groupBy(text.matchAll(MEMBER), ([, name = '']) => name.toLowerCase());
  const valuesOf = (name: string): string[] =>
    members.get(name.toLowerCase())?.map(([, , ...forms]) => forms.find((form) => form !== undefined) ?? '') ?? [];
  const named = TABLE_MEMBERS.flatMap(valuesOf).map((name) => `.${name}`.toLowerCase());
  const names = [...table.related, ...table.sourceNames].map((name) => `.${name}`.toLowerCase());
  const fallback = defaultTable(flags, message);
  const mayBeOurs =
    names.some((name) => named.some((end) => name.endsWith(end))) ||
    (named.length === 0 && (isOurs(fallback) || !tables.includes(resolveTable(flags, fallback).name)));
  const words = text.split(/["',;|\t\r\n]/).flatMap((cell) => [cell.trim(), ...cell.split(/[\s:={}()[\]<>]/)]);
  const telling = [...new Set(words)].filter((word) => TELLING.test(word));
  const row = part.kind === 'document' ? part.object : undefined;
  let namesOwner = false;
  function textsOf(path: string): string[] {
    const own = [...textsAt(row, path), ...valuesOf(path.slice(path.lastIndexOf('.') + 1))];
    namesOwner ||= own.length > 0;
    return [...own, ...telling];
  }
  if (mayBeOurs && holds(textsOf)) return 'erased';
  const isUnknown = part.kind === 'rejection' && ((mayBeOurs && !namesOwner) || !isText(unpacked(message)));
  return isUnknown ? 'unknown' : 'other';
}

/** Without JSON's escapes for quotes, slashes and what is not ASCII, in however many strings they lie. */
function unescaped(text: string): string {
  return text
    .replace(/\\+u([0-9a-f]{4})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)))
    .replace(/\\+(?=["/])/g, '');
}

function unpacked({ data }: Message): Buffer {
  const bytes = unpack(bytesOf(data), new Allowance());
  return Buffer.isBuffer(bytes) ? bytes : bytesOf(data);
}

/** Avro is often valid UTF-8, and starts with a control character. */
function isText(bytes: Buffer): boolean {
  return isUtf8(bytes) && !bytes.some((byte) => byte < 0x09);
}

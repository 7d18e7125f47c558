// What `status` shows a person.
import { isUtf8 } from 'node:buffer';
import prettyBytes from 'pretty-bytes';
import prettyMilliseconds from 'pretty-ms';
import { settingsOf } from '../shared/flags/of-input.ts';
import { bytesOf, offsetOf } from '../shared/model/message.ts';
import type { RefusalCode, Rejection } from '../shared/model/outcome.ts';
import { commandLine, counted, shellWord } from '../shared/model/wording.ts';
import type { WholeStatus } from '../shared/operations/status/lake.ts';
import { grid } from './grid.ts';
import { type LakeOptions, withOptions } from './options.ts';
import { printable } from './terminal.ts';

const SHOWN_CHARACTERS = 2000;

const RESEND = 'Have the producer send these again, corrected';

/** `REPLAY` stands for the command. */
const NEXT_STEPS: Record<RefusalCode, string> = {
  invalid_json: RESEND,
  invalid_encoding: 'Have the producer send these again in UTF-8',
  invalid_csv: 'Check csvColumns against the file, then run REPLAY',
  not_an_object: 'Have the producer send each row as a JSON object',
  corrupt_wrapper: RESEND,
  unsupported_format: 'Do as the reason says. If that names a registry, then run REPLAY',
  wrong_format: 'Correct inputFormat, then run REPLAY',
  invalid_event: 'Do as the reason says. If that changes a flag, run REPLAY',
  excluded_key: 'Hash the key column instead of excluding it, then run REPLAY',
  limit_exceeded: 'Have the producer send these again within the limit',
  object_missing: 'Restore the object, then run REPLAY',
  expression_failed:
    'Mend the expression. If the source has renamed its column, run "lakemark flags set tables.TABLE.renameColumns.OLD=NEW". Then run REPLAY',
  transform_failed: 'Mend the transform, then run REPLAY with --transform',
  incomplete_event: 'Do as the reason says. If that changes a flag or the transform, run REPLAY',
  invalid_avro: 'Check the registry, then run REPLAY. If the data is damaged, have it sent again',
  invalid_parquet: 'Have the file written again',
  schema_unknown: 'Give the commands and the functions the registry that the producer uses, then run REPLAY',
};

export function nextStep(code: RefusalCode, options: LakeOptions): string {
  const replay = ['replay', '--code', code];
  const step = NEXT_STEPS[code] ?? RESEND;
  const text = step.includes('REPLAY')
    ? step.replace('REPLAY', commandLine(...replay))
    : `${step}. Then ${commandLine(...replay, '--discard')} removes them`;
  return withOptions(text, options);
}

export function settingsText(settings: readonly string[]): string {
  const options = settings.map((each) => `--set ${shellWord(each)}`).join(' ');
  return `Its run had ${options}. So will its replay, unless given a --set of the same name`;
}

export function tablesText(tables: readonly WholeStatus[], now: number): string {
  if (tables.length === 0) return 'No tables yet.\n';
  const numeric = ['Rows', 'Objects', 'Size', 'Epoch'].map((title) => ({ title, numeric: true }));
  const headings = [
    { title: 'Table' },
    ...numeric,
    ...['Last published', 'Last written', 'Compaction lag'].map((title) => ({ title })),
  ];
  const ago = (time: string | null) => (time === null ? '-' : `${duration(now - Date.parse(time))} ago`);
  const rows = tables.map((table) => [
    table.name,
    (table.sampled ? '~' : '') + table.rows.toLocaleString('en-US'),
    table.objects.toLocaleString('en-US'),
    prettyBytes(table.bytes, { binary: true }),
    String(table.epoch),
    ago(table.lastPublishedAt),
    ago(table.lastWrittenAt),
    table.pendingSince === null
      ? '-'
      : `${duration(now - Date.parse(table.pendingSince))}, ${counted(table.pending, 'object')}`,
  ]);
  const note = tables.some(({ sampled }) => sampled)
    ? '~ is estimated from the newest objects. --exact reads all.\n'
    : '';
  return grid(headings, rows) + note + currentText(tables, ago);
}

function currentText(tables: readonly WholeStatus[], ago: (time: string) => string): string {
  const rows = tables.flatMap(({ name, current, pending }) =>
    current.map(({ format, liveRows, committedAt, behind }) => {
      const objects = Math.max(behind, pending);
      return [
        name,
        format,
        liveRows.toLocaleString('en-US'),
        ago(committedAt),
        objects > 0 ? counted(objects, 'object') : '-',
      ];
    }),
  );
  const headings = ['Current table', 'Format', 'Live rows', 'Last commit', 'Lag'].map((title) => ({
    title,
    numeric: title === 'Live rows',
  }));
  return rows.length > 0 ? grid(headings, rows) : '';
}

/** A quarantined event with its original as text. Bytes that are not UTF-8 are in `base64` instead. */
export function eventOf({ code, reason, scope, message, inputFlags }: Rejection) {
  const bytes = bytesOf(message.data);
  const readable = scope !== 'object' && isUtf8(bytes);
  return {
    code,
    reason,
    publishedAt: new Date(message.publishTime).toISOString(),
    source: message.origin.label,
    offset: scope === 'object' ? undefined : offsetOf(message),
    settings: inputFlags && settingsOf(inputFlags),
    text: readable ? bytes.toString() : undefined,
    base64: readable || scope === 'object' ? undefined : bytes.toString('base64'),
  };
}

export function eventText(rejection: Rejection): string {
  const { code, reason, publishedAt, source, offset, text } = eventOf(rejection);
  const original = offset === undefined ? '(the whole object)' : (text ?? spelledOut(bytesOf(rejection.message.data)));
  // One row of a file is refused with its whole object, since that is what a replay reads.
  const at = offset ?? rejection.message.path[0];
  const more = original.length > SHOWN_CHARACTERS ? '... (--json has all of it)' : '';
  return lines(
    `${publishedAt}  ${code}  ${source}${at === undefined ? '' : ` at offset ${at}`}`,
    `  Reason:   ${reason}`,
    `  Original: ${original.slice(0, SHOWN_CHARACTERS)}${more}`,
    '',
  );
}

export function lines(...texts: readonly string[]): string {
  return texts.map((text) => `${printable(text)}\n`).join('');
}

function spelledOut(bytes: Buffer): string {
  return bytes
    .toString('latin1', 0, SHOWN_CHARACTERS + 1)
    .replace(/[^ -~]/g, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

function duration(ms: number): string {
  return prettyMilliseconds(Math.max(1000, ms), { unitCount: 2, secondsDecimalDigits: 0 });
}

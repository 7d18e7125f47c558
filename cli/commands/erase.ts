import { DEFAULT_FLAGS } from '../../shared/flags/schema.ts';
import { orderedOutput } from '../../shared/ingest/pipeline/ordered-output.ts';
import { Report } from '../../shared/ingest/pipeline/report.ts';
import { textOf } from '../../shared/json/text.ts';
import { linesIn } from '../../shared/log/read.ts';
import { UsageError } from '../../shared/model/errors.ts';
import type { Rejection } from '../../shared/model/outcome.ts';
import { counted } from '../../shared/model/wording.ts';
import { type ErasedRows, erase } from '../../shared/operations/erase/erase.ts';
import type { Selector } from '../../shared/operations/erase/selection.ts';
import { rowOf } from '../../shared/state/fold.ts';
import { userColumnsOf } from '../../shared/state/steps.ts';
import { type HashOptions, hashSecretFor, ingestInputs, noHashSecretOption, openRegistry } from '../ingest.ts';
import { findInputs } from '../inputs.ts';
import { command, repeated } from '../options.ts';
import { openLake } from '../reading.ts';
import { OUTSIDE_THE_LAKE, openWholeLog, operate, printReceipt, type RewriteOptions, rewriting } from '../rewriting.ts';
import { EXIT, say } from '../terminal.ts';

const SHOWN = 20;

/** What a spreadsheet or a data frame makes of an id: `7.0`, `9.01E+15`, or spaces around it. */
const RESPELLED = /^\s|\s$|^\d+\.0+$|^[\d.,]+E\+\d+$/i;

const OTHER_HASHES = 'Rows that were hashed under other flags or another secret. Run this with those too';

interface EraseOptions extends RewriteOptions, HashOptions {
  readonly key?: readonly string[];
  readonly match?: readonly string[];
  readonly keys?: readonly string[];
  readonly matches?: readonly string[];
}

export default rewriting(
  command(
    'erase',
    'Removes every trace of some rows: from the log, the tables and their earlier versions, and the quarantine.',
    'lakemark erase public.customers --key id=7 --lake lake',
    'lakemark erase public.customers --match email=ann@example.com --lake lake --yes',
    'lakemark erase public.customers --keys ids.csv --lake s3://lake --flags ssm:/lakemark/prod --yes --json',
  )
    .argument('<table>', 'as "lakemark status" lists it')
    .option('--key <id=7>', 'the row with this key; several columns as in a=1,b=2; may be repeated', repeated)
    .option(
      '--match <column=value>',
      'the rows that have ever had this value, or all of a=1,b=2; a repeat adds rows',
      repeated,
    )
    .option(
      '--keys <file>',
      'many keys: CSV with a header, or JSON lines; - is standard input; may be repeated',
      repeated,
    )
    .option('--matches <file>', 'many values to match, in the same form; may be repeated', repeated)
    .addOption(noHashSecretOption()),
).action(async (table: string, options: EraseOptions) => {
  const keys = await selectorsOf(options.key, options.keys);
  const matches = await selectorsOf(options.match, options.matches);
  if (keys.length + matches.length === 0)
    throw new UsageError('Say which rows go, as in --key id=7, --match email=ann@example.com or --keys FILE');
  const opened = await openLake(options, table);
  const log = await openWholeLog(opened, table);
  const secret = await hashSecretFor(opened.flags, options);
  const done = await operate(opened, { ...options, secret }, (operator) =>
    erase({ ...operator, registry: openRegistry() }, log, { keys, matches }),
  );

  // Values go to standard error, and the receipt has none.
  const asked = [...keys, ...matches];
  sayNotFound(done.notFound.map((at) => [...(asked[at] ?? [])]));
  const named = (values: readonly string[]): string =>
    values.map((text, at) => `${done.keyColumns[at]}=${text}`).join(',');
  if (!options.yes) sayFirst('Rows would go under', done.keys.map(named));
  sayFirst("Warning: these rows have another value by now, and may be someone else's:", done.formerMatches.map(named));
  if (!options.yes)
    sayFirst(
      'Warning: rows with unlike values have had these keys in turn, and all would go:',
      done.unlikeKeys.map(named),
    );
  sayFirst(
    "Warning: a later row under each of these keys stays. If it is the same person's, erase it with --key:",
    done.laterKeys.map(named),
  );

  const isPartial = log.losses !== undefined && done.tables.length > 0;
  const { sharedKeys, quarantined, unreadable, notFound, mayMissHashes, laterKeys, keylessLeft } = done;
  await printReceipt(opened.lake.uri, options, done, {
    command: 'erase',
    table,
    headline: `${options.yes ? 'Erased' : 'Would erase'} ${subjectOf(done)} from ${table}.`,
    details: detailsOf(done),
    counts: { keys: done.keys.length, sharedKeys, notFound, quarantined, unreadable },
    notReached: [
      ...OUTSIDE_THE_LAKE,
      'Other tables of the lake',
      ...(unreadable > 0
        ? [
            `${counted(unreadable, 'quarantined event')} that could not be read. See "lakemark status --quarantine", and erase again after a replay`,
          ]
        : []),
      ...(laterKeys.length > 0
        ? [`A later row under ${counted(laterKeys.length, 'key')}, taken to be someone else's`]
        : []),
      ...(keylessLeft > 0
        ? [`${counted(keylessLeft, 'row')} without the table's key. Only --match finds those, each by its own values`]
        : []),
      ...(mayMissHashes ? [OTHER_HASHES] : []),
      ...(isPartial ? ['Rows of the change tables whose log objects are lost. Delete those tables, and compact'] : []),
    ],
    warnings: log.losses ? [log.losses] : [],
  });
  if (isPartial || mayMissHashes) process.exitCode = EXIT.incomplete;
});

function subjectOf({ keys, rows }: ErasedRows): string {
  return keys.length > 0 ? counted(keys.length, 'key') : counted(rows, 'row');
}

function detailsOf({ quarantined, sharedKeys, notFound }: ErasedRows): string[] {
  return [
    `Quarantine: ${counted(quarantined, 'event')}`,
    sharedKeys > 0 ? `Other rows have had ${counted(sharedKeys, 'key')} of these too, and stay` : '',
    notFound.length > 0 ? `Not in the log: ${notFound.length} of those asked for` : '',
  ];
}

function sayNotFound(selectors: readonly [column: string, text: string][][]): void {
  sayFirst(
    'No row of the log has',
    selectors.map((pairs) => pairs.map((pair) => pair.join('=')).join(',')),
  );
  const [, odd] = selectors.flat().find(([, text]) => RESPELLED.test(text)) ?? [];
  if (odd)
    say(`Values compare as text. Check that the source writes "${odd}" just so, since saving a file may change it.`);
}

function sayFirst(what: string, texts: readonly string[]): void {
  const more = texts.length > SHOWN ? `, and ${texts.length - SHOWN} more` : '';
  if (texts.length > 0) say(`${what} ${texts.slice(0, SHOWN).join('; ')}${more}.`);
}

async function selectorsOf(texts: readonly string[] = [], files: readonly string[] = []): Promise<Selector[]> {
  const lists = [texts.map(selectorIn)];
  for (const file of files) lists.push(await selectorsInFile(file));
  return lists.flat();
}

/** A comma is part of a value unless a name and an equals sign follow it. */
function selectorIn(text: string): Selector {
  const pairs = text.split(/,\s*(?=[^,=\s]+=)/).map((pair) => /^([^=]+)=(.*)$/s.exec(pair));
  if (pairs.includes(null)) throw new UsageError(`"${text}" names no column. Write it as in id=7`);
  const selector = new Map(pairs.map((pair) => [pair?.[1] ?? '', pair?.[2] ?? '']));
  if (selector.size < pairs.length)
    throw new UsageError(`"${text}" names a column twice. For several rows, repeat the option`);
  // An unset variable of the shell would otherwise erase everyone who has left that column empty.
  if ([...selector.values()].includes('')) throw new UsageError(`"${text}" lacks a value. Write it as in id=7`);
  return selector;
}

/** A line that is passed over would be a person who is not erased. */
async function selectorsInFile(name: string): Promise<Selector[]> {
  const selectors: Selector[] = [];
  function take(block: Buffer): void {
    for (const line of linesIn(block)) {
      const members = userColumnsOf(rowOf(line)).members();
      if (members.length === 0 || members.some(([, value]) => value === 'null' || value === '""'))
        throw new UsageError(`Row ${selectors.length + 1} of ${name} lacks a value. Mend it, or take it out`);
      selectors.push(new Map(members.map(([column, value]) => [column.trim(), textOf(value)])));
    }
  }
  function refuse({ reason, message }: Rejection): never {
    throw new UsageError(`Row ${(message.path[0] ?? 0) + 1} of ${name} cannot be read: ${reason}`);
  }
  const flags = { ...DEFAULT_FLAGS, inputFormat: 'plain', csvHeader: true } as const;
  const pipeline = { flags, now: Date.now, report: new Report(), output: () => orderedOutput(take, refuse) };
  await ingestInputs(pipeline, await findInputs([name]));
  if (selectors.length === 0) throw new UsageError(`${name} has no row. Its first line names the columns, as in "id"`);
  return selectors;
}

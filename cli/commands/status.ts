import { DEFAULT_FLAGS, type Flags } from '../../shared/flags/schema.ts';
import { requireLake } from '../../shared/log/version.ts';
import { messageOf } from '../../shared/model/errors.ts';
import { counted, listed } from '../../shared/model/wording.ts';
import { lakeStatus } from '../../shared/operations/status/lake.ts';
import { quarantineStatus, rejections } from '../../shared/operations/status/quarantine.ts';
import type { ObjectStore } from '../../shared/store/store.ts';
import { command, type LakeOptions, lakeOption, loadFlags, storeAt, withOptions } from '../options.ts';
import { printLines } from '../reading.ts';
import { withSpill } from '../scratch.ts';
import { eventOf, eventText, lines, nextStep, settingsText, tablesText } from '../status-report.ts';
import { EXIT, print, say } from '../terminal.ts';

const SHOWN_EVENTS = 20;

const WITHOUT_FLAGS =
  'The flags cannot be used, so no table was checked against them. Mend them with "lakemark flags set", or in their file or parameter if they are not JSON.';

const DEFAULTS_ONLY =
  "Without --flags, tables were checked against the default flags. If the lake's writers have others, give those.";

interface StatusOptions extends LakeOptions {
  readonly json?: boolean;
  readonly exact?: boolean;
  readonly quarantine?: string | true;
}

export default command(
  'status',
  'Shows the tables with their freshness and compaction lag, the quarantine, and whatever is wrong, with what to type.',
  'lakemark status --lake s3://lake --flags ssm:/lakemark/prod',
  'lakemark status --lake lake --quarantine invalid_json',
)
  .addOption(lakeOption())
  .option('--json', 'prints JSON; with --quarantine, one line for every event')
  .option('--exact', 'reads the whole log, not only its newest objects')
  .option('--quarantine [code]', `shows the newest ${SHOWN_EVENTS} quarantined events, with reason and original`)
  .action(async (options: StatusOptions) => {
    // Broken flags are just when someone needs to see the lake. Their error comes last, and sets the exit code.
    const loading = loadFlags(options);
    const flags = await loading.catch(() => undefined);
    const lake = await storeAt(options.lake);
    await requireLake(lake);
    await (options.quarantine ? showQuarantine(lake, options) : showOverview(lake, flags, options));
    await loading;
  });

async function showOverview(lake: ObjectStore, flags: Flags | undefined, options: StatusOptions): Promise<void> {
  const inspection = { exact: options.exact ?? false, ofWriters: flags !== undefined && options.flags !== undefined };
  const { tables, ...found } = await withSpill((scratch) =>
    lakeStatus(lake, flags ?? DEFAULT_FLAGS, { ...inspection, scratch }),
  );
  const withoutFlags = { warnings: [WITHOUT_FLAGS, ...found.underAnyFlags], dismissed: [], waitingRules: [] };
  const { dismissed, waitingRules, ...open } = flags ? found : withoutFlags;
  const warnings = open.warnings.map((warning) => withOptions(warning, options));
  // The quarantine has a read grant of its own, and the rest is worth seeing without it.
  const codes = await quarantineStatus(lake).catch((error: unknown) => {
    say(`lakemark: cannot read the quarantine: ${messageOf(error)}`);
    process.exitCode = EXIT.failure;
  });
  const quarantine = codes?.map(({ code, events, latest }) => {
    const { publishedAt, source, reason, settings } = eventOf(latest);
    return { code, events, lastPublishedAt: publishedAt, source, reason, settings, next: nextStep(code, options) };
  });

  if (options.json) {
    const shown = tables.map(({ columns: _, ...table }) => table);
    const overview = { lake: lake.uri, tables: shown, quarantine: quarantine ?? null };
    return printLines([JSON.stringify({ ...overview, warnings, dismissed, waitingRules })]);
  }
  await print(tablesText(tables, Date.now()));
  if (waitingRules.length > 0) await print(lines(`No table has come yet for these rules: ${listed(waitingRules)}.`));
  for (const { code, events, lastPublishedAt, source, reason, settings, next } of quarantine ?? []) {
    await print(
      lines(
        '',
        `Quarantined: ${counted(events, 'event')} as ${code}, the last at ${lastPublishedAt} from ${source}`,
        `  Reason: ${reason}`,
        ...(settings ? [`  Flags:  ${settingsText(settings)}`] : []),
        `  See:    lakemark status --lake ${options.lake} --quarantine ${code}`,
        `  Next:   ${next}`,
      ),
    );
  }
  if (quarantine?.length === 0) await print(lines('Nothing is quarantined.'));
  if (warnings.length > 0) await print(lines('', ...warnings.map((warning) => `Warning: ${warning}`)));
  if (dismissed.length > 0)
    await print(lines(`Dismissed: ${counted(dismissed.length, 'warning')}, which --json lists.`));
  if (options.flags === undefined) say(DEFAULTS_ONLY);
  else if (warnings.length === 0)
    await print(lines(quarantine?.length || dismissed.length ? 'No other warnings.' : 'No warnings.'));
}

async function showQuarantine(lake: ObjectStore, { quarantine: code, json }: StatusOptions): Promise<void> {
  const others = new Set<string>();
  let shown = 0;
  for await (const rejection of rejections(lake)) {
    if (code !== true && rejection.code !== code) {
      others.add(rejection.code);
      continue;
    }
    if (!json && shown === SHOWN_EVENTS) return say('There are more. --json prints them all.');
    await (json ? printLines([JSON.stringify(eventOf(rejection))]) : print(eventText(rejection)));
    shown++;
  }
  if (shown > 0) return;
  say(
    others.size === 0
      ? 'Nothing is quarantined.'
      : `Nothing is quarantined as ${code}, only as ${[...others].join(', ')}.`,
  );
}

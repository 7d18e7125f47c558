#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { hasCode, messageOf, UsageError } from '../shared/model/errors.ts';
import { EXIT, say } from './terminal.ts';

const COMMANDS: Record<string, () => Promise<{ default: Command }>> = {
  enrich: () => import('./commands/enrich.ts'),
  run: () => import('./commands/run.ts'),
  'generate-event': () => import('./commands/generate-event.ts'),
  invoke: () => import('./commands/invoke.ts'),
  state: () => import('./commands/state.ts'),
  query: () => import('./commands/query.ts'),
  sql: () => import('./commands/sql.ts'),
  compact: () => import('./commands/compact.ts'),
  status: () => import('./commands/status.ts'),
  dismiss: () => import('./commands/dismiss.ts'),
  replay: () => import('./commands/replay.ts'),
  resync: () => import('./commands/resync.ts'),
  erase: () => import('./commands/erase.ts'),
  redact: () => import('./commands/redact.ts'),
  expire: () => import('./commands/expire.ts'),
  verify: () => import('./commands/verify.ts'),
  put: () => import('./commands/put.ts'),
  flags: () => import('./commands/flags.ts'),
};

/** Loads only the command that was asked for, or all of them for help and suggestions. */
async function program(asked = ''): Promise<Command> {
  const root = new Command('lakemark')
    .description('Lands change events in a data lake, with what happened, where it came from and in which order.')
    .version(manifest.version)
    .addHelpText('after', '\nExample:\n  lakemark run changes.jsonl --lake lake\n  lakemark status --lake lake');
  for (const [name, load] of Object.entries(COMMANDS)) {
    if (name === asked || !Object.hasOwn(COMMANDS, asked)) root.addCommand((await load()).default);
  }
  return withoutExiting(root);
}

/** Commander's own errors are put on one line, and thrown so that they get our exit codes. */
function withoutExiting(command: Command): Command {
  for (const subcommand of command.commands) withoutExiting(subcommand);
  return command.exitOverride().configureOutput({
    outputError: (text) => {
      const cause = text
        .replace(/^error: |\.\s*$/g, '')
        .trim()
        .replaceAll('\n', ' ');
      say(`lakemark: ${cause}. See "${usageOf(command)} --help"`);
    },
  });
}

function usageOf(command: Command): string {
  return command.parent ? `${usageOf(command.parent)} ${command.name()}` : command.name();
}

// On Node 20 the SDK would put a notice of eight lines before every message of ours.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

process.stdout.on('error', (error) => {
  if (!hasCode(error, 'EPIPE')) say(`lakemark: cannot write the output: ${messageOf(error)}`);
  process.exit(hasCode(error, 'EPIPE') ? EXIT.done : EXIT.failure);
});

// A transform may leave a promise to fail by itself.
process.on('unhandledRejection', (error) => {
  say(`lakemark: ${messageOf(error)}`);
  process.exit(EXIT.failure);
});

try {
  await (await program(process.argv[2])).parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.usage;
  } else {
    say(`lakemark: ${messageOf(error)}`);
    process.exitCode = error instanceof UsageError ? EXIT.usage : EXIT.failure;
  }
}

// A transform may hold a pool of connections open. The timer fires only if something does.
process.stdout.write('', () => setTimeout(() => process.exit(), 100).unref());

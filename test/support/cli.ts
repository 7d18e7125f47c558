import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const PROGRAM = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

export const GUARD = new URL('guard.mjs', import.meta.url).href;

/** Runs the built program (`npm run build` first). It never rejects: look at `code`. */
export function lakemark(args, { input = '', cwd = undefined, env = {} } = {}) {
  return new Promise((resolve) => {
    const options = { cwd, env: { ...process.env, ...env }, maxBuffer: 1 << 30 };
    const child = execFile(process.execPath, ['--import', GUARD, PROGRAM, ...args], options, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
    child.stdin.on('error', () => {}).end(input);
  });
}

/** An empty folder that is removed when the test ends. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'lakemark-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Every command and subcommand by its name, with its arguments, its long options and its whole help. */
export async function allCommands() {
  const commands = new Map();
  function add(command, name) {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    const args = command.registeredArguments.map(
      (each) => `${each.required ? '' : '?'}${each.name()}${each.variadic ? '...' : ''}`,
    );
    commands.set(name, { args, options: command.options.map(({ long }) => long), help });
    for (const inner of command.commands) add(inner, `${name} ${inner.name()}`);
  }
  for (const file of readdirSync(new URL('../../cli/commands', import.meta.url))) {
    const { default: command } = await import(`../../cli/commands/${file.replace('.ts', '')}.ts`);
    add(command, command.name());
  }
  return commands;
}

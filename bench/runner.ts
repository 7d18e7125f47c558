import { type ChildProcess, fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { ContenderName, Turn } from './contender.ts';
import type { Job } from './job.ts';

export interface Runner {
  readonly name: ContenderName;
  readonly job: Job;
  /** Does the job this many times, and gives the mean. */
  turn(repeats: number): Promise<Turn>;
  stop(): void;
}

/** Options of Node's, for every process that a benchmark starts. */
export const ON_LOOPBACK = ['--import', new URL('../test/support/guard.mjs', import.meta.url).href];

/** Starts a contender's process. Undefined if it cannot do the job. */
export async function start(name: ContenderName, job: Job, nodeOptions: string[] = []): Promise<Runner | undefined> {
  const entry = fileURLToPath(new URL('contender.ts', import.meta.url));
  // Node 24 runs TypeScript itself, so no loader's thread or memory is counted.
  const child = fork(entry, [name, JSON.stringify(job)], {
    execArgv: [...ON_LOOPBACK, ...nodeOptions],
    stdio: ['ignore', 'ignore', 2, 'ipc'],
  });
  const runner: Runner = {
    name,
    job,
    turn(repeats) {
      child.send(repeats);
      return reply(child) as Promise<Turn>;
    },
    stop: () => child.disconnect(),
  };
  return (await reply(child)) ? runner : void runner.stop();
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] as number;
}

/** Two significant digits, which is as many as hold from one run to the next. */
export function twoDigits(value: number): string {
  return value.toLocaleString('en-US', { minimumSignificantDigits: 2, maximumSignificantDigits: 2 });
}

export function reply(child: ChildProcess): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const died = (): void => reject(new Error(`The contender ${child.spawnargs.at(-2)} died`));
    child.once('exit', died).once('message', (message) => {
      child.off('exit', died);
      resolve(message);
    });
  });
}

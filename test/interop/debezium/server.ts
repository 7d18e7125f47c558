import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

const LONGEST_START_MS = 120_000;

/**
 * Starts a database that keeps its data and its file `log` in `folder`, waits until `ping` succeeds, and runs `setUp`.
 * Returns a function that ends the server and removes the folder.
 */
export async function startServer(program, args, { folder, ping, setUp }) {
  const server = spawn(program, args, { stdio: 'ignore' });
  const exit = once(server, 'exit');
  async function stop() {
    server.kill('SIGKILL');
    await exit;
    rmSync(folder, { recursive: true });
  }
  const answers = () =>
    ping().then(
      () => true,
      () => false,
    );
  try {
    const deadline = Date.now() + LONGEST_START_MS;
    while (!(await answers())) {
      if (server.exitCode !== null || Date.now() > deadline) {
        throw new Error(`${program} did not start:\n${readFileSync(join(folder, 'log'), 'utf8').slice(-2000)}`);
      }
      await setTimeout(300);
    }
    await setUp();
  } catch (error) {
    await stop();
    throw error;
  }
  return stop;
}

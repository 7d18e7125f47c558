// Compaction's FIFO queue, and Lambda's poller on it. A message that fails is not tried again.
import type { Invoke } from './lambda.ts';
import { type Process, type Sim, whileRunning } from './world.ts';

const WORKERS = 2;

export class TableQueue {
  readonly #sim: Sim;
  readonly #messages: { body: string; group: string }[] = [];
  readonly #heldGroups = new Set<string>();

  constructor(sim: Sim) {
    this.#sim = sim;
  }

  async sendFrom(process: Process, body: string, group: string): Promise<void> {
    const sim = this.#sim;
    await whileRunning(process);
    await sim.latency();
    if (sim.strikes('SQS failure', 0.05)) throw Object.assign(new Error('SQS failed'), { $metadata: {} });
    if (!sim.strikes('table expired in the queue', 0.05)) this.#messages.push({ body, group });
    await whileRunning(process);
  }

  /** Ends when the queue is empty and `isLast` says so. Returns whether every invocation succeeded. */
  async drain(invoke: Invoke, isLast: () => boolean): Promise<boolean> {
    const work = async () => {
      let isSound = true;
      for (; this.#messages.length > 0 || !isLast(); await this.#sim.pause(3000)) {
        const at = this.#messages.findIndex(({ group }) => !this.#heldGroups.has(group));
        if (at < 0) continue;
        const [{ body, group }] = this.#messages.splice(at, 1);
        this.#heldGroups.add(group);
        isSound = (await invoke({ Records: [{ body }] })).ok && isSound;
        this.#heldGroups.delete(group);
      }
      return isSound;
    };
    return (await Promise.all(Array.from({ length: WORKERS }, work))).every(Boolean);
  }
}

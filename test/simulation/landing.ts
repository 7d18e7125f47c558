// A landing bucket, its notifications, and Lambda's poller on the queue in which they wait.
import { gzipSync } from 'node:zlib';
import { s3Event } from '../../shared/ingest/sources/samples.ts';
import { bridged } from '../support/notifications.ts';
import type { SourceEvent } from './database.ts';
import type { Invoke } from './lambda.ts';
import type { Bucket } from './s3.ts';
import { type Process, type Sim, whileRunning } from './world.ts';

const MAX_RECEIVES = 3;
const VISIBILITY_MS = 10_000;

export class Queue {
  readonly deadLetters = new Set<{ messageId: string; body: string }>();
  readonly #messages = new Set<{ messageId: string; body: string; visibleAt: number; receives: number }>();
  readonly #sim: Sim;
  #sent = 0;

  constructor(sim: Sim) {
    this.#sim = sim;
  }

  /** Each message has a delay of its own, so they arrive in any order. */
  add(body: string): void {
    const { clock, random } = this.#sim;
    do {
      this.#messages.add({
        messageId: `m${this.#sent++}`,
        body,
        visibleAt: clock.time + random.int(0, 9000),
        receives: 0,
      });
    } while (this.#sim.strikes('repeated message', 0.1));
  }

  async sendFrom(process: Process, body: string): Promise<void> {
    await whileRunning(process);
    await this.#sim.latency();
    const failure = Object.assign(new Error('SQS failed'), { $metadata: {} });
    if (this.#sim.strikes('SQS failure', 0.05)) throw failure;
    this.#sim.seen.add('continuation');
    this.add(body);
    await whileRunning(process);
    if (this.#sim.strikes('SQS failure', 0.05)) throw failure;
  }

  /** A message may come back while its first invocation still runs. */
  async drain(invoke: Invoke, isLast: () => boolean): Promise<void> {
    const sim = this.#sim;
    for (; this.#messages.size > 0 || !isLast(); await sim.pause(5000)) {
      const due = [...this.#messages].filter(({ visibleAt }) => visibleAt <= sim.clock.time);
      const batch = due.slice(0, sim.random.int(1, 4)).filter((message) => this.#receive(message));
      if (batch.length === 0) continue;
      const { ok, response } = await invoke({ Records: batch.map(({ messageId, body }) => ({ messageId, body })) });
      for (const message of ok ? batch : []) {
        const failed = response.batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === message.messageId);
        if (!failed && !sim.strikes('checkpoint lost', 0.05)) this.#messages.delete(message);
      }
    }
  }

  #receive(message): boolean {
    message.visibleAt = this.#sim.clock.time + VISIBILITY_MS;
    if (++message.receives <= MAX_RECEIVES) return true;
    this.#sim.seen.add('dead letter');
    this.#messages.delete(message);
    this.deadLetters.add(message);
    return false;
  }
}

/** Uploads the events as files. Some are overwritten by a longer file, as a producer that appends would do. */
export async function upload(sim: Sim, events: SourceEvent[], landing: Bucket, queue: Queue): Promise<void> {
  const { random, clock } = sim;
  let file = { key: '', events: [], layout: (texts) => texts };
  for (let at = 0; at < events.length; await sim.pause(10_000)) {
    if (at > 0 && sim.strikes('overwritten object', 0.25)) {
      for (const event of landing.versioned ? [] : file.events) {
        event.published--;
        event.overwritten++;
      }
    } else {
      const layout = random.pick(
        asLines,
        asLines,
        (texts) => gzipSync(asLines(texts)),
        (texts) => texts.join(''),
      );
      file = { key: `in/dt=1/part ${at}+.json`, events: [], layout };
    }
    const added = events.slice(at, at + random.int(1, 14));
    at += added.length;
    file.events.push(...added);
    for (const event of file.events) event.published++;

    const { key } = file;
    const { etag, versionId } = landing.put(key, file.layout(file.events.map(({ text }) => text)));
    const object = { bucket: landing.name, key, time: clock.time, etag, versionId };
    const published = { Type: 'Notification', Message: JSON.stringify(s3Event(object)) };
    queue.add(JSON.stringify(random.pick(s3Event(object), published, bridged(object))));
  }
}

function asLines(texts: string[]): string {
  return `${texts.join('\n')}\n`;
}

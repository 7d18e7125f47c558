// One environment of the compaction function. Each message from its parent is an event, and it answers with its counts.
import { compactHandler } from '../../functions/compact/handler.ts';
import { Telemetry } from '../../functions/runtime/telemetry.ts';
import { FolderStore } from '../../shared/store/folder.ts';
import { flagsFor } from './feed.ts';

export interface Worked {
  readonly rows: number;
  readonly cpuSeconds: number;
  /** The bodies of the messages that it sent. */
  readonly sent: readonly string[];
}

const [folder = '', hasQueue] = process.argv.slice(2);
const flags = flagsFor('iceberg');
const sent: string[] = [];
const handler = compactHandler({
  lake: new FolderStore(folder),
  flags: async () => flags,
  hashSecret: async () => undefined,
  now: Date.now,
  telemetry: new Telemetry({ log() {}, metrics() {} }),
  send: hasQueue ? async (body) => void sent.push(body) : undefined,
});

process.on('message', async (event) => {
  const before = process.cpuUsage();
  const { rows } = await handler(event, { getRemainingTimeInMillis: () => 900_000 });
  const { user, system } = process.cpuUsage(before);
  const worked: Worked = { rows, cpuSeconds: (user + system) / 1e6, sent: sent.splice(0) };
  process.send?.(worked);
});
process.send?.('ready');

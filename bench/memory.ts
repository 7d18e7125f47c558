import { spawn } from 'node:child_process';
import { createWriteStream, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { createGzip } from 'node:zlib';
import { writeInput } from './job.ts';
import { median, ON_LOOPBACK, type Runner, start } from './runner.ts';
import { warmUp } from './throughput.ts';
import { eventsOf, WORKLOADS, type WorkloadName } from './workloads.ts';

const MB = 1e6;
const PROGRAM = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));
const REPORT_USAGE = `data:text/javascript,process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())))`;

/** Left to itself V8 sizes its heap by the machine. This is a heap for a function of 1,024 MB. */
const LAMBDA_HEAP = ['--max-old-space-size=922', '--max-semi-space-size=16'];

async function lakemark(workload: WorkloadName, count: number, folder: string): Promise<Runner> {
  const input = join(folder, 'input');
  writeInput(workload, input, count);
  return (await start(
    'lakemark',
    { workload, gzip: true, input, output: join(folder, 'lake') },
    LAMBDA_HEAP,
  )) as Runner;
}

/** The peak of a process that handles twenty full batches, one after another. */
export async function batchMegabytes(workload: WorkloadName, scratch: string): Promise<number> {
  const runner = await lakemark(workload, WORKLOADS[workload].count, scratch);
  const { peakBytes } = await runner.turn(20);
  runner.stop();
  return peakBytes / MB;
}

export interface Scaling {
  readonly timeRatio: number;
  readonly megabytes: readonly [usual: number, tenfold: number];
}

/** One input and one of ten times its size, in turns. */
export async function scaling(workload: WorkloadName, count: number, scratch: string): Promise<Scaling> {
  const [usual, tenfold] = [
    await lakemark(workload, count, join(scratch, '1')),
    await lakemark(workload, 10 * count, join(scratch, '10')),
  ];
  const repeats = WORKLOADS[workload].trigger === 's3' ? 1 : 5;
  const rounds = [];
  for (const runner of [usual, tenfold]) await warmUp(runner);
  for (let round = 0; round < 3; round++) {
    rounds.push([await usual.turn(5 * repeats), await tenfold.turn(repeats)] as const);
  }
  for (const runner of [usual, tenfold]) runner.stop();
  const [small, large] = rounds.at(-1) ?? [];
  return {
    timeRatio: median(rounds.map(([one, ten]) => ten.cpu / one.cpu)),
    megabytes: [(small?.peakBytes ?? 0) / MB, (large?.peakBytes ?? 0) / MB],
  };
}

/** `lakemark run` on a file that holds this many bytes of events. */
export async function runFile(
  bytes: number,
  gzip: boolean,
  folder: string,
): Promise<{ megabytes: number; seconds: number }> {
  const block = [...eventsOf(WORKLOADS.object, 20_000)].map((event) => `${event}\n`).join('');
  const blocks = Math.ceil(bytes / Buffer.byteLength(block));
  const file = join(folder, gzip ? 'changes.jsonl.gz' : 'changes.jsonl');
  const content = Readable.from(Array<string>(blocks).fill(block));
  await (gzip
    ? pipeline(content, createGzip({ level: 1 }), createWriteStream(file))
    : pipeline(content, createWriteStream(file)));

  const lake = join(folder, 'lake');
  const child = spawn(process.execPath, [
    ...ON_LOOPBACK,
    '--import',
    REPORT_USAGE,
    PROGRAM,
    'run',
    file,
    '--lake',
    lake,
    '--set',
    'primaryKey=id',
    '--json',
  ]);
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr)]);
  for (const path of [file, lake]) rmSync(path, { recursive: true, force: true });
  if (!stdout.includes(`"written":${blocks * 20_000},`)) throw new Error(`The run went wrong: ${stdout}${stderr}`);
  const usage = JSON.parse(stderr.trim().split('\n').at(-1) ?? '') as NodeJS.ResourceUsage;
  return { megabytes: (usage.maxRSS * 1024) / MB, seconds: (usage.userCPUTime + usage.systemCPUTime) / 1e6 };
}

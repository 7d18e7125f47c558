import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type BuildOptions, build } from 'esbuild';
import functionBundle from '../scripts/function-bundle.json' with { type: 'json' };
import { ENV } from '../shared/model/environment.ts';
import { median, ON_LOOPBACK } from './runner.ts';

const CLIENTS_ALONE = `
  import { PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
  import { GetParametersByPathCommand, SSMClient } from '@aws-sdk/client-ssm';
  export const all = [new S3Client(), new SSMClient(), PutObjectCommand, GetParametersByPathCommand];`;

/** The CPU milliseconds that a new process spends importing our Kinesis bundle, and one of its two clients alone. */
export async function loading(scratch: string): Promise<{ ours: number; clients: number }> {
  const clients = join(scratch, 'clients.mjs');
  await build({
    ...(functionBundle as BuildOptions),
    stdin: { contents: CLIENTS_ALONE, resolveDir: import.meta.dirname },
    outfile: clients,
  });
  const ours = new URL('../dist/functions/kinesis/index.mjs', import.meta.url);
  const rounds = Array.from({ length: 21 }, () => ({ ours: load(ours), clients: load(pathToFileURL(clients)) }));
  return { ours: median(rounds.map((round) => round.ours)), clients: median(rounds.map((round) => round.clients)) };
}

/** Loading makes no request, so the bucket and the parameter need not exist. */
function load(bundle: URL): number {
  const script = `const before = process.cpuUsage(); await import('${bundle}');
    const { user, system } = process.cpuUsage(before); console.log((user + system) / 1000);`;
  const env = { ...process.env, [ENV.lake]: 's3://lake', [ENV.flags]: 'ssm:/lakemark' };
  return Number(execFileSync(process.execPath, [...ON_LOOPBACK, '--input-type=module', '--eval', script], { env }));
}

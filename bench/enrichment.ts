// What enrichment costs: the deployed bundle on one batch, under different flags.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Job, writeInput } from './job.ts';
import { type Runner, start } from './runner.ts';
import { takeTurns } from './throughput.ts';
import { WORKLOADS, type WorkloadName } from './workloads.ts';

/** More than a race has, since the differences are smaller. */
const ROUNDS = 31;

/** It passes nearly every row, so that no work is saved by writing less. */
const EXPRESSIONS = {
  where: "row.status != 'cancelled' && row.customer_id > 100",
  computedColumns: { units: 'row.quantity * 12', domain: "row.email.split('@')[1]" },
};

const TRANSFORM = `export default (row) =>
  row.status !== 'cancelled' && row.customer_id > 100 ? { units: row.quantity * 12, domain: row.email.split('@')[1] } : null;`;

/** Microseconds for each event. `baseline` is a checkout that is built, of a commit to compare with. */
export async function enrichment(
  workload: WorkloadName,
  gzip: boolean,
  scratch: string,
  baseline?: string,
): Promise<Map<string, number>> {
  const [input, transform] = [join(scratch, 'input'), join(scratch, 'transform.mjs')];
  writeInput(workload, input);
  writeFileSync(transform, TRANSFORM);
  const ways: Record<string, Partial<Job>> = {
    'Nothing set': {},
    ...(baseline && { 'The other checkout': { checkout: baseline } }),
    'A filter and two computed columns': { flags: EXPRESSIONS },
    'The same as a transform': { transform },
  };
  const runners: Runner[] = [];
  for (const [at, way] of Object.values(ways).entries()) {
    runners.push(
      (await start('lakemark', { workload, gzip, input, output: join(scratch, String(at)), ...way })) as Runner,
    );
  }
  const times = await takeTurns(runners, ROUNDS);
  return new Map(Object.keys(ways).map((title, at) => [title, (times[at] as number) / WORKLOADS[workload].count]));
}

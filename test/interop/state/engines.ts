import { GlueClient } from '@aws-sdk/client-glue';
import { expect } from 'vitest';
import { registerInGlue } from '../../../shared/sql/athena.ts';
import { startGlue } from '../../sql/glue-mock.ts';
import { lakemark } from '../../support/cli.ts';
import { startTrino } from './trino.ts';

export async function printed(...args) {
  const { code, stdout, stderr } = await lakemark(args);
  expect(code, stderr).toBe(0);
  return stdout;
}

export const linesOf = (text) => text.split('\n').slice(0, -1);

/** Registers the tables as `sql --apply` does, and gives `work` a function that queries them through Trino. */
export async function withTrino(folder, definitions, work) {
  const glue = await startGlue('shop');
  try {
    const client = new GlueClient({ endpoint: glue.endpoint });
    for (const each of definitions)
      await registerInGlue(client, 'shop', { ...each, location: `file://${each.location}` });
    const trino = await startTrino(folder, glue.endpoint, 'shop');
    try {
      return await work(trino.query);
    } finally {
      await trino.stop();
    }
  } finally {
    glue.stop();
  }
}

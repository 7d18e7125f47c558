// What the built program says of a lake. Rows stay JSON lines, so that no number is rounded.
import { linesOf, printed } from '../state/engines.ts';

export const stateOf = async (lake, table) => linesOf(await printed('state', table, '--lake', lake.uri));

export async function queryOf(lake, table) {
  const select = `SELECT * EXCLUDE (_meta, flow_published_at) FROM ${table}_current`;
  return linesOf(await printed('query', select, '--json', '--lake', lake.uri));
}

export const statusOf = async (lake) => JSON.parse(await printed('status', '--json', '--lake', lake.uri));

import { type Prepare, RetryLater, type Transform } from 'lakemark/transform';

let tiers = new Map<string, string>();

// One request for each batch of orders, however many rows it has.
export const prepare: Prepare = async (rows, { table }) => {
  if (!table.endsWith('orders')) return;
  const ids = new Set(rows.flatMap(({ customer_id }) => (customer_id ? String(customer_id) : [])));
  const request = { method: 'POST', body: JSON.stringify([...ids]), signal: AbortSignal.timeout(10_000) };
  const response = await fetch(`${process.env.CRM_URL}/tiers`, request).catch(() => undefined);
  if (!response?.ok) throw new RetryLater('The CRM does not answer');
  tiers = new Map(Object.entries((await response.json()) as Record<string, string>));
};

export default ((row, { table }) => {
  // An update may leave the column out, and its tier then stays as it is.
  if (!table.endsWith('orders') || !('customer_id' in row)) return;
  return { tier: tiers.get(String(row.customer_id)) ?? null };
}) satisfies Transform;

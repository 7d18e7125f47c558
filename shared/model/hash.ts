import { createHash, createHmac } from 'node:crypto';

/** What `hashColumns` stores in place of a value. */
export function hashOf(content: string | Buffer, secret: string | undefined): string {
  const hash = secret === undefined ? createHash('sha256') : createHmac('sha256', secret);
  return hash.update(content).digest('hex');
}

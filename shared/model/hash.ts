import { createHash, createHmac } from 'node:crypto';

/** As JSON. No row says which of its columns are hashed. Their form does. */
export const HASH = /^"[0-9a-f]{64}"$/;

/** So many hex digits are enough to know a hash by. */
export const HASH_START = 12;

/** What `hashColumns` stores in place of a value. */
export function hashOf(content: string | Buffer, secret: string | undefined): string {
  const hash = secret === undefined ? createHash('sha256') : createHmac('sha256', secret);
  return hash.update(content).digest('hex');
}

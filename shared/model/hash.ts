import { createHash, createHmac } from 'node:crypto';
import type { Json } from '../json/text.ts';

/** As JSON. No row says which of its columns are hashed. Their form does. */
export const HASH = /^"[0-9a-f]{64}"$/;

/** So many hex digits are enough to know a hash by. */
const HASH_START = 12;

/** Of a stored value, if it is a hash. */
export function hashStartOf(value: Json): string | undefined {
  return HASH.test(value) ? value.slice(1, 1 + HASH_START) : undefined;
}

/** What `hashColumns` stores in place of a value. */
export function hashOf(content: string | Buffer, secret: string | undefined): string {
  const hash = secret === undefined ? createHash('sha256') : createHmac('sha256', secret);
  return hash.update(content).digest('hex');
}

/** What `hashStartOf` gives once this has been hashed. */
export function shortHashOf(content: string, secret: string | undefined): string {
  return hashOf(content, secret).slice(0, HASH_START);
}

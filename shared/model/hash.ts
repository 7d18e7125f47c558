import { createHash, createHmac } from 'node:crypto';
import type { Json } from '../json/text.ts';

/** As JSON. No row says which of its columns are hashed. Their form does. */
export const HASH = /^"[0-9a-f]{64}"$/;

/** So many hex digits are enough to know a hash by. */
export const HASH_START = 12;

/** An empty value or a zero, and how its hash starts. */
export interface HashedBlank {
  readonly value: Json;
  readonly hash: string;
}

/** Of a stored value, if it is a hash. */
export function hashStartOf(value: Json): string | undefined {
  return HASH.test(value) ? value.slice(1, 1 + HASH_START) : undefined;
}

/** What `hashColumns` stores in place of a value. */
export function hashOf(content: string | Buffer, secret: string | undefined): string {
  const hash = secret === undefined ? createHash('sha256') : createHmac('sha256', secret);
  return hash.update(content).digest('hex');
}

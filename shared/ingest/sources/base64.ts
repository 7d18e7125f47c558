const scratch = Buffer.allocUnsafe(64 * 1024);

/**
 * A record's data. The usual one, a small JSON object in UTF-8, goes straight to text and needs no buffer of its own.
 * Carrying its bytes as `latin1` is no quicker unless the text goes beyond Latin-1, and then by a tenth.
 */
export function recordData(base64: string): string | Buffer {
  // `{"` begins as `ey`.
  if (base64.length <= scratch.length && base64.startsWith('ey')) {
    const text = scratch.toString('utf8', 0, scratch.write(base64, 'base64'));
    // Bytes that are not UTF-8 turn into this character, and must be kept as they came.
    if (!text.includes('\ufffd')) return text;
  }
  return Buffer.from(base64, 'base64');
}

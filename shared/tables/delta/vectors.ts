import { parse, stringify } from 'uuid';
import { deletionVector, type RowSet, VECTOR_FRAME_BYTES } from '../row-set.ts';
import type { TableLocation } from '../table.ts';
import type { Add } from './actions.ts';

type Descriptor = NonNullable<Add['deletionVector']>;

const FILE_FORMAT = Uint8Array.of(1);
const FOLDER = 'data';
const Z85 = '0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#';

/** Writes one file with a vector for each of these data files, and returns where each lies in it. */
export async function writeVectors(
  location: TableLocation,
  dead: readonly (readonly [string, RowSet])[],
): Promise<Map<string, Descriptor>> {
  const descriptors = new Map<string, Descriptor>();
  if (dead.length === 0) return descriptors;
  const pathOrInlineDv = FOLDER + toZ85(Buffer.from(parse(location.randomUuid())));
  let offset = FILE_FORMAT.length;
  const vectors = dead.map(([name, rows]) => {
    const bytes = deletionVector(rows);
    descriptors.set(name, {
      storageType: 'u',
      pathOrInlineDv,
      offset,
      sizeInBytes: bytes.length - VECTOR_FRAME_BYTES,
      cardinality: rows.size,
    });
    offset += bytes.length;
    return bytes;
  });
  await location.store.putIfAbsent(
    location.prefix + vectorFileName({ pathOrInlineDv }),
    Buffer.concat([FILE_FORMAT, ...vectors]),
  );
  return descriptors;
}

export function vectorFileName({ pathOrInlineDv }: Pick<Descriptor, 'pathOrInlineDv'>): string {
  return `${FOLDER}/deletion_vector_${stringify(fromZ85(pathOrInlineDv.slice(FOLDER.length)))}.bin`;
}

/** Five digits of base 85 for each four bytes. */
function toZ85(bytes: Buffer): string {
  const words = Array.from({ length: bytes.length / 4 }, (_, at) => bytes.readUInt32BE(4 * at));
  return words.flatMap((word) => [4, 3, 2, 1, 0].map((power) => Z85[Math.floor(word / 85 ** power) % 85])).join('');
}

function fromZ85(text: string): Buffer {
  const words = (text.match(/.{5}/g) ?? []).map((digits) =>
    [...digits].reduce((word, digit) => 85 * word + Z85.indexOf(digit), 0),
  );
  return Buffer.from(Uint32Array.from(words).buffer).swap32();
}

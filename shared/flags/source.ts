import { readFile, rename, writeFile } from 'node:fs/promises';
import { hasCode } from '../model/errors.ts';
import { type FlagsDocument, FlagsError, parseDocument } from './parse.ts';

/** Where flags are kept. It neither validates them nor fills in defaults. */
export interface FlagsSource {
  /** `ssm:/path` or a file's path. */
  readonly location: string;
  read(): Promise<FlagsDocument>;
  /** Stores the whole document, as `read` should next return it. */
  write(document: FlagsDocument): Promise<void>;
}

/** The flags at `ssm:/path` or in a JSON file. The caller brings SSM, so that a local run need not load the SDK. */
export async function openFlags(location: string, inSsm: (path: string) => Promise<FlagsSource>): Promise<FlagsSource> {
  return location.startsWith('ssm:') ? inSsm(location.slice('ssm:'.length)) : fileFlags(location);
}

function fileFlags(path: string): FlagsSource {
  return {
    location: path,
    async read() {
      try {
        const bytes = await readFile(path);
        // Windows PowerShell saves text as UTF-16.
        return parseDocument(bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : 'utf8'), path);
      } catch (error) {
        if (!hasCode(error, 'ENOENT', 'EISDIR')) throw error;
        throw new FlagsError(`There is no flags file ${path}. Create it with {} in it, or write ssm:/path for SSM`);
      }
    },
    async write(document) {
      const draft = `${path}.${process.pid}.draft`;
      await writeFile(draft, `${JSON.stringify(document, null, 2)}\n`);
      await rename(draft, path);
    },
  };
}

/** Where a deploy leaves a copy of the flags that it wrote at a path. The copy is laid out as the flags are. */
export function deployedPath(path: string): string {
  return `${path}/deployed`;
}

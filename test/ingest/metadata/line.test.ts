import { expect, test } from 'vitest';
import { DEFAULT_FLAGS } from '../../../shared/flags/schema.ts';
import { lineWriter, positionStart } from '../../../shared/ingest/metadata/line.ts';
import { objectOf } from '../../../shared/json/object.ts';

test.for(['{}', '{"position":"😀 a0-2-"}'])(
  'the position is found in the line of a row with the columns %s',
  (columns) => {
    const identity = { uuid: crypto.randomUUID(), position: 'a0-2-a7-a1', publishedAt: '' };
    const row = { identity, op: 'u', columns: objectOf(columns), source: objectOf('{"position":"é"}'), repairs: [] };
    expect(lineWriter(DEFAULT_FLAGS, 0)(row).slice(positionStart(row))).toMatch(/^a0-2-a7-a1"/);
  },
);

import type { JsonObject } from '../../../json/object.ts';
import type { Change } from '../../../model/change.ts';
import type { Message } from '../../../model/message.ts';
import type { Connector } from './connectors.ts';
import type { Struct } from './schema.ts';

/** What an envelope and a flattened row both say, apart from the row itself. */
export interface RowEvent {
  readonly message: Message;
  readonly op: 'c' | 'r' | 'u' | 'd';
  readonly source: JsonObject;
  readonly connector: Connector | undefined;
  /** The schema of the row's images. */
  readonly struct: Struct | undefined;
  readonly schemaVersion: number | undefined;
  readonly shadowed?: JsonObject | undefined;
  readonly flattened?: boolean;
}

/** What a database's images come to. */
export type Images = Pick<
  Change,
  'columns' | 'before' | 'keyColumns' | 'messageKey' | 'filler' | 'partial' | 'repairs'
>;

export function isRowOp(op: string | undefined): op is RowEvent['op'] {
  return op === 'c' || op === 'u' || op === 'd' || op === 'r';
}

export function changeOf(event: RowEvent, row: Images): Change {
  const { op, source, connector } = event;
  const snapshot = isSnapshot(event);
  const position = connector?.position(source);
  return {
    op: op === 'r' ? 'c' : op,
    columns: row.columns,
    before: row.before,
    source,
    snapshot,
    position,
    positionUnreadable: connector !== undefined && !snapshot && position === undefined,
    keyColumns: row.keyColumns,
    messageKey: row.messageKey,
    filler: row.filler,
    partial: row.partial,
    schemaVersion: event.schemaVersion,
    shadowed: event.shadowed,
    flattened: event.flattened,
    repairs: row.repairs,
  };
}

const IN_SNAPSHOT = /^"?(?:true|first|last)/;

/** An incremental snapshot is woven into the stream and ordered with it. Early versions sent snapshot rows as `c`. */
function isSnapshot({ op, source }: RowEvent): boolean {
  if (op === 'r') return source.get('snapshot') !== '"incremental"';
  return op === 'c' && IN_SNAPSHOT.test(source.get('snapshot') ?? '');
}

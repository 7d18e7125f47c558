import { JsonObject } from '../../../json/object.ts';
import { isWholeNumber, sortable, sourcePosition } from '../../../model/position.ts';
import { binlogNumber, digits, redoOrder, sqlServerLsn } from '../positions.ts';

export interface Connector {
  readonly name: string;
  /** A source field that only this connector sends. */
  readonly mark: string;
  position(source: JsonObject, snapshot: boolean): string | undefined;
  row?(source: JsonObject): string | undefined;
}

const CONNECTORS: readonly Connector[] = [
  { name: 'postgresql', mark: 'lsn', position: postgres },
  { name: 'mysql', mark: 'pos', position: mysql, row: mysqlRow },
  { name: 'mariadb', mark: 'pos', position: mysql, row: mysqlRow },
  { name: 'sqlserver', mark: 'commit_lsn', position: sqlServer },
  { name: 'oracle', mark: 'scn', position: oracle },
  {
    name: 'mongodb',
    mark: 'ord',
    position: (source) => sourcePosition(digits(source, 'ts_ms'), digits(source, 'ord')),
  },
  // Aurora DSQL writes Debezium's envelope itself. It sends one net change per row and commit, in no order.
  { name: 'dsql', mark: 'cluster', position: (source) => sourcePosition(digits(source, 'ts_ns')) },
];

/** Flattened rows and early versions do not name their connector. */
export function connectorOf(source: JsonObject): Connector | undefined {
  const named = source.string('connector');
  return CONNECTORS.find(({ name, mark }) => (named === undefined ? source.has(mark) : name === named));
}

/** `sequence` as it stands in the event: a JSON array inside a JSON string. */
const SEQUENCE = /^"\[(?:null|(?:\\")?(\d+)(?:\\")?), ?(?:\\")?(\d+)(?:\\")?\]"$/;

/**
 * Transactions are sent in commit order, which their own LSNs do not follow; the last commit's LSN does. A connector
 * that has seen no commit yet sends none, and the change's own LSN lies between the commits before and after it.
 */
function postgres(source: JsonObject, snapshot: boolean): string | undefined {
  const sequence = SEQUENCE.exec(source.get('sequence') ?? '');
  if (!sequence) return sourcePosition('0', digits(source, 'lsn'));
  return sourcePosition(sequence[1] ?? (snapshot ? '0' : sequence[2]), sequence[2]);
}

function mysql(source: JsonObject): string | undefined {
  return mysqlRow(source) && sourcePosition(binlogNumber(source.string('file')), digits(source, 'pos'));
}

function mysqlRow(source: JsonObject): string | undefined {
  return sourcePosition(digits(source, 'row') ?? '0');
}

function sqlServer(source: JsonObject): string | undefined {
  const commit = sqlServerLsn(source.string('commit_lsn'));
  const change = sqlServerLsn(source.string('change_lsn') ?? source.string('commit_lsn'));
  return commit && change && sourcePosition(...commit, ...change, digits(source, 'event_serial_no') ?? '0');
}

function oracle(source: JsonObject): string | undefined {
  const scn = digits(source, 'scn');
  return sourcePosition(digits(source, 'commit_scn') ?? scn, scn, ...redoOrder(source));
}

/** The envelope's times, the finest first: each with its name in a flattened row, and what makes it nanoseconds. */
const CLOCKS = [
  ['ts_ns', '__ts_ns', ''],
  ['ts_us', '__ts_us', '000'],
  ['ts_ms', '__ts_ms', '000000'],
] as const;

/**
 * The connector's own order: the change's number in its transaction if that is sent, and else when the connector
 * handled it, in nanoseconds.
 */
export function orderOf(event: JsonObject, isFlattened = false): string | undefined {
  const number = isFlattened
    ? digits(event, '__transaction_total_order')
    : digits(event.object('transaction') ?? JsonObject.EMPTY, 'total_order');
  if (number !== undefined) return sourcePosition(number);
  for (const [field, flattened, zeros] of CLOCKS) {
    const time = digits(event, isFlattened ? flattened : field);
    if (time !== undefined) return isWholeNumber(time) ? sortable(time + zeros) : undefined;
  }
  return undefined;
}

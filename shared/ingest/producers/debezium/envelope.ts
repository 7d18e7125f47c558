import { JsonObject } from '../../../json/object.ts';
import { perShape } from '../../../json/shape.ts';
import { type Connector, connectorOf } from './connectors.ts';
import { isRowOp } from './event.ts';

export interface Envelope {
  readonly members: JsonObject;
  readonly op: string | undefined;
  readonly source: JsonObject;
  readonly connector: Connector | undefined;
  /** Members that Debezium itself does not send. */
  readonly added: JsonObject | undefined;
}

const MONGODB_MEMBERS = ['updateDescription', 'patch', 'filter'];
const MEMBERS = new Set([
  'before',
  'after',
  'source',
  'op',
  'ts_ms',
  'ts_us',
  'ts_ns',
  'transaction',
  'message',
  ...MONGODB_MEMBERS,
]);

const hasOnlyOwn = perShape((names) => names.every((name) => MEMBERS.has(name)));

/** Undefined for an ordinary row. The less the source block proves, the more of the rest has to match. */
export function envelopeOf(value: JsonObject): Envelope | undefined {
  const op = value.string('op');
  const hasImage = value.has('after') || value.has('before');
  if (!hasImage && op === undefined) return undefined;
  const source = value.object('source') ?? JsonObject.EMPTY;
  const connector = connectorOf(source);
  const members = connector?.name === 'dsql' ? value.without('type') : value;
  const added = hasOnlyOwn(members) ? undefined : members.filter((name) => !MEMBERS.has(name));
  const envelope = { members, op, source, connector, added };
  return (hasImage ? isChange(envelope) : isImageless(envelope)) ? envelope : undefined;
}

function isChange({ members, op, source, connector, added }: Envelope): boolean {
  if (connector && (source.has('connector') || source.has('ts_ms'))) return true;
  if (added) return isRowOp(op) && source.has('connector');
  if (members.object('source')) return op !== undefined;
  const image = members.object(op === 'd' ? 'before' : 'after');
  return isRowOp(op) && image !== undefined && (members.get('source') ?? 'null') === 'null';
}

/** A truncate, a logical message, or an event whose null images were left out. */
function isImageless({ op, source, connector, added }: Envelope): boolean {
  if (added) return connector !== undefined && source.has('connector') && source.has('ts_ms');
  return source.has('connector') || ((op === 't' || op === 'm') && source.has('table'));
}

// Reading a change as one would who knows the producer and wants to win. It does less than Lakemark (no detection,
// repairs, shadowing, key changes or inheritance), but gives the same rows for these workloads.
import type { Producer } from '../workloads.ts';

export type Op = 'c' | 'u' | 'd';

type Columns = Record<string, unknown>;

export interface Source {
  readonly ts_ms: number;
  readonly db?: string;
  readonly schema: string;
  readonly table: string;
}

export interface Change {
  readonly op: Op;
  readonly source: Source;
  readonly sourceJson: string;
  readonly columns: Columns;
  /** Without the closing brace. */
  readonly columnsJson: string;
  readonly lsns: readonly (string | number)[];
  /** The producer's own order, as it stands in a position. */
  readonly order: string;
  readonly partial: boolean;
}

export type Reader = (text: string) => Change;

interface EstuaryEvent extends Columns {
  _meta: { op: Op; source: Source & { loc: number[] } } | undefined;
}

interface Envelope {
  op: Op;
  before: Columns | null;
  after: Columns | null;
  source: Source & { sequence: string; snapshot: string | boolean };
}

interface Field {
  field: string;
  name?: string;
  parameters?: { scale: string };
  fields?: Field[];
}

type Conversion = (columns: Columns) => void;

const PAYLOAD = ',"payload":';
const SOURCE = ',"source":{';
const AFTER_SOURCE = '},"transaction":';
const WIDE_NUMBER = /[:,[]-?(?:[\d.]{16}|[\d.]+e)/i;

const { rawJSON } = JSON as unknown as { rawJSON(text: string): unknown };

/** Parses each event and writes it out again, so a number that a double cannot hold is rounded. */
export const ROUNDING: Readonly<Record<Producer, Reader>> = {
  estuary: (text) => estuary(JSON.parse(text)),
  debezium(text) {
    const { payload, conversions } = unwrap(text);
    return debezium(JSON.parse(payload), conversions, orderOf(payload));
  },
};

/**
 * Parses each event, but copies its text where the members stand in the producer's usual order. Any other event takes
 * a reviver, which is several times slower, and which no event of these workloads needs.
 */
export const LOSSLESS: Readonly<Record<Producer, Reader>> = {
  estuary(text) {
    const columns = JSON.parse(text) as EstuaryEvent;
    const { op, source } = columns._meta as NonNullable<EstuaryEvent['_meta']>;
    const sourceJson = JSON.stringify(source);
    const head = `{"_meta":{"op":"${op}","source":${sourceJson}},`;
    if (text.slice(0, head.length) !== head || !Number.isSafeInteger(columns.id)) return estuary(revive(text));
    return {
      op,
      source,
      sourceJson: `${sourceJson.slice(0, -1)},"snapshot":false}`,
      columns,
      columnsJson: `{${text.slice(head.length, -1)}`,
      lsns: source.loc,
      order: '',
      partial: op === 'u',
    };
  },

  debezium(text) {
    const { payload, conversions } = unwrap(text);
    const { op, before, after, source } = JSON.parse(payload) as Envelope;
    const columns = (after ?? before) as Columns;
    const sourceAt = payload.lastIndexOf(SOURCE);
    const sourceEnd = payload.indexOf(AFTER_SOURCE, sourceAt);
    const [opening, closing] = after ? ['{"before":null,"after":', '}'] : ['{"before":', '},"after":null'];
    let columnsJson = payload.slice(opening.length, sourceAt - closing.length);
    const isUsual = sourceAt > 0 && sourceEnd > 0 && payload.startsWith(opening) && payload.endsWith(closing, sourceAt);
    if (!isUsual || !Number.isSafeInteger(columns.id) || (conversions.length > 0 && WIDE_NUMBER.test(columnsJson))) {
      return debezium(revive(payload), conversions, orderOf(payload));
    }
    if (conversions.length > 0) columnsJson = convert(columns, conversions);
    const sourceJson = payload
      .slice(sourceAt + SOURCE.length - 1, sourceEnd + 1)
      .replace(`"snapshot":"${source.snapshot}"`, source.snapshot === 'false' ? '"snapshot":false' : '"snapshot":true');
    const lsns = JSON.parse(source.sequence);
    return { op, source, sourceJson, columns, columnsJson, lsns, order: orderOf(payload), partial: false };
  },
};

/** Only a number that would not come back as it was sent is kept as text. */
function revive<Event>(text: string): Event {
  return JSON.parse(text, (_, value: unknown, context?: { source: string }) =>
    typeof value === 'number' && context && String(value) !== context.source ? rawJSON(context.source) : value,
  );
}

function estuary(columns: EstuaryEvent): Change {
  const { op, source } = columns._meta as NonNullable<EstuaryEvent['_meta']>;
  // Deleting it would turn the object into a hash table.
  columns._meta = undefined;
  return {
    op,
    source,
    sourceJson: `${JSON.stringify(source).slice(0, -1)},"snapshot":false}`,
    columns,
    columnsJson: JSON.stringify(columns).slice(0, -1),
    lsns: source.loc,
    order: '',
    partial: op === 'u',
  };
}

function debezium({ op, before, after, source }: Envelope, conversions: readonly Conversion[], order: string): Change {
  const columns = (after ?? before) as Columns;
  source.snapshot = source.snapshot !== 'false';
  return {
    op,
    source,
    sourceJson: JSON.stringify(source),
    columns,
    columnsJson: convert(columns, conversions),
    lsns: JSON.parse(source.sequence),
    order,
    partial: false,
  };
}

/** The envelope ends with its time in nanoseconds: 19 digits, which a double would round. */
function orderOf(payload: string): string {
  return `+s${payload.slice(-20, -1)}+`;
}

function convert(columns: Columns, conversions: readonly Conversion[]): string {
  for (const conversion of conversions) conversion(columns);
  return JSON.stringify(columns).slice(0, -1);
}

let lastSchema = { head: '\0', conversions: [] as Conversion[] };

/** An attached schema is parsed only when it differs from the last. */
function unwrap(text: string): { payload: string; conversions: readonly Conversion[] } {
  if (!text.startsWith('{"schema":')) return { payload: text, conversions: [] };
  if (text.slice(0, lastSchema.head.length) !== lastSchema.head) {
    const { schema } = JSON.parse(text) as { schema: Field };
    const conversions = schema.fields?.[0]?.fields?.flatMap((field) => conversionOf(field) ?? []) ?? [];
    lastSchema = { head: text.slice(0, text.indexOf(PAYLOAD) + PAYLOAD.length), conversions };
  }
  return { payload: text.slice(lastSchema.head.length, -1), conversions: lastSchema.conversions };
}

function conversionOf({ field, name, parameters }: Field): Conversion | undefined {
  if (name === 'io.debezium.time.Date') {
    const dates = new Map<number, string>();
    return (columns) => {
      const days = columns[field] as number;
      if (!dates.has(days)) dates.set(days, new Date(days * 86_400_000).toISOString().slice(0, 10));
      columns[field] = dates.get(days);
    };
  }
  if (name !== 'org.apache.kafka.connect.data.Decimal') return undefined;
  const divisor = 10 ** Number(parameters?.scale);
  const bytes = Buffer.alloc(32);
  return (columns) => {
    columns[field] = bytes.readIntBE(0, bytes.write(columns[field] as string, 'base64')) / divisor;
  };
}

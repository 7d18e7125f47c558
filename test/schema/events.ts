/**
 * A Debezium event with its schema, for the table `changes`. Each column is its field and its value as JSON. A field's
 * `name` is given without `io.debezium.`, and `decimal: [precision, scale]` stands for Connect's decimal.
 */
export function debezium(columns, { time = 1, table = 'changes' } = {}) {
  const fields = Object.entries(columns).map(([field, [{ decimal, name, ...rest }]]) => {
    if (!decimal) return { field, name: name && `io.debezium.${name}`, ...rest };
    const parameters = { scale: String(decimal[1]), 'connect.decimal.precision': decimal[0]?.toString() };
    return { field, type: 'bytes', name: 'org.apache.kafka.connect.data.Decimal', parameters };
  });
  const schema = { type: 'struct', fields: ['before', 'after'].map((field) => ({ type: 'struct', field, fields })) };
  const after = Object.entries(columns).map(([name, [, value]]) => `"${name}":${value}`);
  const source = JSON.stringify({ connector: 'postgresql', table, ts_ms: time, lsn: time });
  return `{"schema":${JSON.stringify(schema)},"payload":{"after":{${after}},"op":"c","source":${source}}}`;
}

/** A Debezium event of PostgreSQL's for the table `changes`. */
export function change(op, row, lsn, time = 1000 * lsn) {
  const images = op === 'd' ? { before: row, after: null } : { before: null, after: row };
  return { ...images, op, source: { connector: 'postgresql', table: 'changes', ts_ms: time, lsn } };
}

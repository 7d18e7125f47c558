// What the captured records hold, for the tests that prove that a workload is what it claims to be.

/** The envelopes of row changes and truncates, each with its message key. Wide numbers in them are rounded. */
export const changesIn = (records) =>
  records
    .filter(({ data }) => data !== '')
    .map(({ key, data }) => ({ key, ...JSON.parse(data).payload }))
    .filter(({ op }) => op !== undefined);

export const countOps = (changes) =>
  Object.fromEntries([...'rcudt'].map((op) => [op, changes.filter((each) => each.op === op).length]));

/** The streamed changes in groups, each in the order of sending. */
export function groupsOf(changes, nameOf) {
  const groups = new Map();
  for (const change of changes.filter(({ op }) => op !== 'r')) {
    const name = String(nameOf(change));
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(change);
  }
  return [...groups.values()];
}

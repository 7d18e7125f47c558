import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/** As much of Glue as registering tables and reading them takes, with one database, on loopback. An update must name its version. */
export async function startGlue(database) {
  const tables = new Map();
  const calls = [];
  const store = ({ TableInput }) => {
    if (TableInput.ViewOriginalText?.length > 409_600) return 'ValidationException';
    // Glue fills this in, and Trino counts on it.
    const StorageDescriptor = { NumberOfBuckets: 0, ...TableInput.StorageDescriptor };
    const VersionId = String(calls.length);
    tables.set(TableInput.Name, { ...TableInput, StorageDescriptor, DatabaseName: database, VersionId });
    return {};
  };
  const actions = {
    GetDatabase: () => ({ Database: { Name: database } }),
    GetTable: ({ Name }) => (tables.has(Name) ? { Table: tables.get(Name) } : 'EntityNotFoundException'),
    CreateTable: (input) => (tables.has(input.TableInput.Name) ? 'AlreadyExistsException' : store(input)),
    UpdateTable(input) {
      const old = tables.get(input.TableInput.Name);
      if (!old) return 'EntityNotFoundException';
      // The version is optional, and Trino sends none.
      return (input.VersionId ?? old.VersionId) === old.VersionId ? store(input) : 'ConcurrentModificationException';
    },
  };
  const server = createServer(async (request, response) => {
    const action = request.headers['x-amz-target'].split('.')[1];
    const input = await json(request);
    calls.push({ action, input });
    const known = (input.DatabaseName ?? input.Name) === database;
    const result = known ? (actions[action]?.(input) ?? 'InvalidInputException') : 'EntityNotFoundException';
    const failed = typeof result === 'string';
    response.writeHead(failed ? 400 : 200, { 'content-type': 'application/x-amz-json-1.1' });
    response.end(JSON.stringify(failed ? { __type: result, Message: action } : result));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const stop = () => server.close().closeAllConnections();
  return { endpoint: `http://127.0.0.1:${server.address().port}`, tables, calls, stop };
}

import { json } from 'node:stream/consumers';
import { serve } from '../e2e/servers.ts';

/** The service that examples/transform/tiers.ts asks. It knows customer 1. */
export async function crmServer() {
  const state = { asked: [], isDown: false };
  const server = await serve(async (request, response) => {
    state.asked.push(await json(request));
    response.writeHead(state.isDown ? 503 : 200).end('{"1":"gold"}');
  });
  return Object.assign(state, server);
}

// The examples' server. It reads uploads slowly, so that progress shows, and keeps nothing.
//
//   node server.mjs [PORT] [--host ADDRESS] [--until-report]
//
//   POST /token     a new token, good for a minute
//   POST /uploads   needs a good token
//   PUT  /files/*   needs none
//   /self-test/*    see self-test/routes.mjs. With --until-report, the self-test's outcome is the exit code
import { createHash, randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';

import { serveSelfTest } from './self-test/routes.mjs';

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { host: { type: 'string', default: '127.0.0.1' }, 'until-report': { type: 'boolean' } },
});

const TOKEN_MS = 60_000;
const BYTES_PER_MS = 1000;

/** @type {Map<string, number>} */
const expiries = new Map();

/**
 * @param {import('node:http').IncomingMessage} request
 * @returns {Promise<[number, object]>}
 */
async function answer(request) {
  if (request.url === '/token') {
    const token = randomUUID();
    expiries.set(`Bearer ${token}`, Date.now() + TOKEN_MS);
    return [200, { token }];
  }
  const hasToken = Date.now() < (expiries.get(request.headers.authorization ?? '') ?? 0);
  if (request.url === '/uploads' && !hasToken) return [401, { error: 'get a new token' }];

  const hash = createHash('sha256');
  let bytes = 0;
  for await (const chunk of request) {
    hash.update(chunk);
    bytes += chunk.length;
    await sleep(chunk.length / BYTES_PER_MS);
  }
  return [201, { bytes, sha256: hash.digest('hex') }];
}

/** @param {boolean} passed */
function onReport(passed) {
  if (!flags['until-report']) return;
  process.exitCode = passed ? 0 : 1;
  server.close().closeAllConnections();
}

const server = createServer((request, response) => {
  if (request.url?.startsWith('/self-test/')) return void serveSelfTest(request, response, onReport);
  answer(request).then(
    ([status, body]) => {
      console.log(request.method, request.url, status, JSON.stringify(body));
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    },
    () => console.log(request.method, request.url, 'broke off'),
  );
});
server.listen(Number(positionals[0] ?? 8787), flags.host, () => {
  console.log(`http://${flags.host}:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`);
});

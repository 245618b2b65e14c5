// One round of bench/node.mjs, in a process of its own: node-round.mjs NAME FOLDER URL prints requests a second.
// Each is 10,000 POSTs of 1 KiB of JSON, enqueued by a call each, and sent 4 at a time.
import path from 'node:path';

import Database from 'better-sqlite3';
import { better, defineQueue, defineWorker } from 'plainjob';
import { createUploadClient } from 'react-native-outbox';

const COUNT = 10_000;
const CONCURRENCY = 4;
const TEXT = 'x'.repeat(1000);
const [name, directory, url] = process.argv.slice(2);
const indexes = Array.from({ length: COUNT }, (_, index) => index);
/** @param {number} index */
const bodyOf = (index) => ({ index, text: TEXT });

let left = COUNT;
/** @type {() => void} */
let countOne;
const allDone = new Promise((resolve) => (countOne = () => void (--left === 0 && resolve(undefined))));

/** @param {unknown} cause */
function fail(cause) {
  console.error(`${name}: a request failed:`, cause);
  process.exit(1);
}

function openOutbox() {
  const client = createUploadClient({ directory, concurrency: CONCURRENCY });
  /** @param {number} index */
  const request = (index) => ({ url, data: bodyOf(index) });
  const post = client.define({ key: 'post', request, onSuccess: countOne, onError: fail });
  client.configure();
  return { client, storeAll: () => Promise.all(indexes.map((index) => post.mutate(index))) };
}

/** Each sets itself up, and gives the work to time. */
const rounds = {
  /** Until every `mutate` has resolved, which is after a flush. */
  async mutate() {
    const { client, storeAll } = openOutbox();
    await client.pause();
    return storeAll;
  },

  /** Until every result is acknowledged and the queue is closed. */
  async outbox() {
    const { client, storeAll } = openOutbox();
    return () => Promise.all([storeAll(), allDone]).then(client.close);
  },

  /** Until every job is marked done. plainjob does not flush its commits. */
  async plainjob() {
    const logger = { error: fail, warn() {}, info() {}, debug() {} };
    const queue = defineQueue({ connection: better(new Database(path.join(directory, 'jobs.db'))), logger });
    /** @param {{data: string}} job */
    async function post({ data: body }) {
      const response = await fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body });
      await response.text();
      if (!response.ok) fail(response.status);
    }
    const options = { queue, logger, onCompleted: countOne, onFailed: fail };
    return () => {
      for (const index of indexes) queue.add('post', bodyOf(index));
      for (let i = 0; i < CONCURRENCY; i++) void defineWorker('post', post, options).start();
      return allDone;
    };
  },
};

// This loads fetch outside the timing. Its parser goes on compiling in the background, so no other round loads it.
if (name === 'plainjob') await fetch(url, { method: 'POST' });
const work = await rounds[name]();
const started = performance.now();
await work();
console.log((1000 * COUNT) / (performance.now() - started));
process.exit();

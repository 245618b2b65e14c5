// What a test works with: a folder, a server on loopback, and apps in processes of their own.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
export const BUILD = path.join(ROOT, 'build/js');
export const TARBALL = path.join(ROOT, 'build/package.tgz');

export const run = (program, args, options) => promisify(execFile)(program, args, { maxBuffer: Infinity, ...options });

/** Waits until `probe` gives something. */
export async function until(probe, describe = () => probe.toString()) {
  const deadline = Date.now() + 60_000;
  for (;;) {
    const value = await probe();
    if (value) return value;
    assert.ok(Date.now() < deadline, `gave up waiting for ${describe()}`);
    await sleep(5);
  }
}

/** A promise, with its `resolve` as `open`. */
export function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

const cleanUps = new WeakMap();

/** Runs at the test's end, the last one first. */
export function atEnd(t, work) {
  if (!cleanUps.has(t)) {
    cleanUps.set(t, []);
    t.after(async () => {
      const outcomes = [];
      for (const each of cleanUps.get(t)) outcomes.push(...(await Promise.allSettled([each()])));
      for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
    });
  }
  cleanUps.get(t).unshift(work);
}

export function temporaryFolder(t) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'outbox-js-'));
  atEnd(t, async () => fs.rmSync(folder, { recursive: true }));
  return folder;
}

export function randomFile(folder, name, size) {
  const [file, bytes] = [path.join(folder, name), randomBytes(size)];
  fs.writeFileSync(file, bytes);
  return { file, bytes };
}

/**
 * `answer` gets each whole request and gives `{status, headers, body}`, or a promise of it.
 * `server.onStart`, if set, is awaited before the body is read.
 */
export async function serve(t, answer = () => ({}), listener = http.createServer()) {
  const server = { requests: [], started: 0, answer };
  listener.on('request', async (request, response) => {
    server.started++;
    await server.onStart?.();
    const chunks = await request.toArray().catch(() => undefined);
    if (!chunks) return;
    const seen = { method: request.method, url: request.url, headers: request.headers, body: Buffer.concat(chunks) };
    server.requests.push(seen);
    const { status = 200, headers, body } = await server.answer(seen);
    response.writeHead(status, headers).end(body);
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  atEnd(t, async () => listener.close().closeAllConnections());
  return Object.assign(server, { port: listener.address().port, url: `http://127.0.0.1:${listener.address().port}` });
}

export const HOSTS = {
  Node: [process.execPath, path.join(ROOT, 'tests/js/support/node-host.cjs')],
  'React Native': [path.join(BUILD, 'host/host'), path.join(BUILD, 'host.bundle.js')],
};

/** A process that runs support/agent.js on the queue in `directory`. */
export class App {
  #child;
  #closed;
  #errors = '';
  #reports = [];
  #calls = 0;

  constructor(t, [program, ...args], directory) {
    this.#child = spawn(program, args, { env: { ...process.env, OUTBOX_DIR: directory } });
    this.#closed = once(this.#child, 'close');
    this.#child.stderr.on('data', (text) => (this.#errors += text));
    this.#child.stdin.on('error', () => undefined); // The exit code tells.
    createInterface({ input: this.#child.stdout }).on('line', (line) => this.#reports.push(JSON.parse(line)));
    atEnd(t, async () => this.#child.killed || this.quit());
  }

  /** Runs a function in the app. It gets the agent's tools and `args`, and sees nothing else of the test. */
  async do(work, ...args) {
    const call = `call ${++this.#calls}`;
    this.#child.stdin.write(`${JSON.stringify({ call, source: work.toString(), args })}\n`);
    const [{ value, error }] = await this.expect(call);
    assert.equal(error, undefined);
    return value;
  }

  reported(name) {
    return this.#reports.filter((report) => report.name === name).map(({ value }) => value);
  }

  /** Waits for `count` reports of this name, and gives all there are. */
  expect(name, count = 1) {
    const probe = () => {
      if (this.reported(name).length >= count) return this.reported(name);
      assert.ok(this.#child.exitCode === null && this.#child.signalCode === null, `the app died: ${this.#errors}`);
    };
    return until(probe, () => `${count} of "${name}" in ${JSON.stringify(this.#reports.slice(-9))} ${this.#errors}`);
  }

  send(request, id) {
    return this.do(({ kept }, vars, given) => kept.send.mutate(vars, { id: given }), request, id);
  }

  rows(filter) {
    return this.do(({ outbox }, given) => outbox.getRequests(given ?? undefined), filter);
  }

  /** Waits for a request to be in a state, and gives its row. */
  reaches(id, state) {
    return until(
      async () => (await this.rows({ id, state }))[0],
      () => `${id} to be ${state}`,
    );
  }

  /** Waits until every row is acknowledged and gone. */
  empties() {
    return until(async () => (await this.rows({ limit: 1 })).length === 0);
  }

  reload(how = 'reload') {
    this.#child.stdin.write(`${how}\n`);
  }

  async kill() {
    this.#child.kill('SIGKILL');
    await this.#closed;
  }

  /** A sanitizer's report, a leak among them, fails here. */
  async quit() {
    this.#child.stdin.end();
    assert.deepEqual(await this.#closed, [0, null], this.#errors);
  }
}

// Apps in processes of their own.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';

import { atEnd, BUILD, ROOT } from './world.mjs';

const offersOfReactNative = ['restart', 'slots', 'appQueue', 'playedShell'];

export const NODE = {
  name: 'Node',
  command: [process.execPath, path.join(ROOT, 'tests/js/support/node-host.cjs')],
  offers: ['restart', 'slots'],
};
export const HERMES = {
  name: 'Hermes',
  command: [path.join(BUILD, 'hermes/host'), path.join(BUILD, 'host.hbc')],
  offers: offersOfReactNative,
};
/** Meta's build of Hermes cannot run under ASan. */
export const SANITIZED = {
  name: 'JavaScriptCore under ASan',
  command: [path.join(BUILD, 'jsc/host'), path.join(BUILD, 'host.bundle.js')],
  offers: offersOfReactNative,
};

/** What agent.mjs may ask for. example/self-test/types.ts describes them. */
const servicesIn = (folder, shellOptions) => ({
  sleep: (ms) => sleep(ms, undefined, { ref: false }),
  async fetch(url, init) {
    const response = await fetch(url, init);
    return { ok: response.ok, json: await response.json() };
  },
  async download(url, name) {
    await fs.promises.writeFile(path.join(folder, name), (await fetch(url)).body);
    return pathToFileURL(path.join(folder, name)).href;
  },
  exists: (fileUrl) => fs.existsSync(fileURLToPath(fileUrl)),
  queueHolds: (text) =>
    fs
      .readdirSync(path.join(folder, 'queue'), { recursive: true, withFileTypes: true })
      .some((entry) => entry.isFile() && fs.readFileSync(path.join(entry.parentPath, entry.name)).includes(text)),
  shellOptions: () => shellOptions,
});

/** A process that runs agent.mjs, with its queue and its files in `folder`. */
export class App {
  #child;
  #closed;
  #facts;
  #services;
  #errors = '';
  #shellOptions = [];
  #calls = 0;
  #onResult;

  constructor(t, { name, offers, command: [program, ...args] }, folder, server) {
    this.#facts = { name, offers, server };
    this.#services = servicesIn(folder, this.#shellOptions);
    this.#child = spawn(program, args, { env: { ...process.env, OUTBOX_DIR: path.join(folder, 'queue') } });
    this.#closed = once(this.#child, 'close');
    this.#child.stderr.on('data', (text) => (this.#errors += text));
    this.#child.stdin.on('error', () => undefined); // The exit code tells.
    createInterface({ input: this.#child.stdout }).on('line', (line) => this.#take(JSON.parse(line)));
    atEnd(t, async () => this.#child.killed || this.quit());
  }

  #write(message) {
    if (this.#child.stdin.writable) this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  async #take(message) {
    const { call, shellOptions, question, service, args } = message;
    if (call) return this.#onResult(message);
    if (shellOptions) return this.#shellOptions.push(shellOptions);
    try {
      this.#write({ question, value: await this.#services[service](...args) });
    } catch (error) {
      this.#write({ question, error: String(error) });
    }
  }

  /** Runs one of the agent's tasks to its end. */
  async do(task, input) {
    const result = new Promise((resolve) => (this.#onResult = resolve));
    this.#write({ call: `call ${++this.#calls}`, task, facts: this.#facts, input });
    const death = this.#closed.then((how) => ({ error: `the app died (${how}): ${this.#errors}` }));
    const { value, error } = await Promise.race([result, death]);
    if (error) assert.fail(error);
    return value;
  }

  reload(how) {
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

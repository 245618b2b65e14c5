// @ts-check
/** @import { Configuration, Definition, Mutation, RequestRow, UploadClient } from 'react-native-outbox' */
/** @import { Device } from './types' */
import { ok } from './assert.mjs';
import { ask } from './remote.mjs';

const PATIENCE_MS = 60_000;

/**
 * What one step of a scenario works with.
 * @param {Device} device
 * @param {UploadClient} outbox A client that nothing has used, on a queue that only this scenario has.
 * @param {string} run From `withRun`.
 */
export function createWorld(device, outbox, run) {
  /** @type {{name: string, value: unknown}[]} */
  const reports = [];
  /** @type {Map<string, Mutation<any>>} */
  const mutations = new Map();

  /** Notes that something happened, for `reported` and `expect`. @param {string} name @param {unknown} [value] */
  const report = (name, value) => void reports.push({ name, value });
  /** @param {string} name @returns {any[]} */
  const reported = (name) => reports.filter((each) => each.name === name).map(({ value }) => value);

  /**
   * Waits until `probe` gives something.
   * @template T
   * @param {string} what
   * @param {() => T | Promise<T>} probe
   */
  async function until(what, probe) {
    const deadline = Date.now() + PATIENCE_MS;
    for (;;) {
      const value = await probe();
      if (value) return value;
      if (Date.now() > deadline) ok(false, `gave up waiting for ${what}, after ${JSON.stringify(reports.slice(-5))}`);
      await device.sleep(5);
    }
  }

  /** Warnings are reported. @param {Configuration} [options] */
  const configure = (options) => outbox.configure({ onWarning: (message) => report('warning', message), ...options });

  /**
   * A definition whose vars are its request, and whose handlers report "success" and "error".
   * @param {string} key
   * @param {Partial<Definition<any, any>>} [overrides]
   */
  function define(key, overrides) {
    const mutation = outbox.define({
      key,
      request: (/** @type {any} */ vars) => vars,
      onSuccess: (data, vars, meta) => report('success', { data, vars, meta }),
      onError: (error, vars, meta) => report('error', { error, vars, meta }),
      ...overrides,
    });
    mutations.set(key, mutation);
    return mutation;
  }

  const server = {
    /** Those that have arrived whole: `{method, url, headers, size, sha256, text?, hex?, form?}`. */
    requests: () => ask(device, 'GET', `${run}/requests`),
    /** How many have begun to arrive. */
    started: () => ask(device, 'GET', `${run}/started`),
    release: () => ask(device, 'POST', `${run}/release`),
    /** `{size, sha256, hex?}` of what `file` gives for this size. @param {number} size */
    sample: (size) => ask(device, 'GET', `samples/${size}/description`),
  };

  return {
    device,
    outbox,
    server,
    /** Requests to this, and below it, reach the scenario's `answer`. */
    url: `${device.server}/self-test/${run}/target`,
    report,
    reported,
    until,
    configure,
    define,

    /** Defines the key "send", and configures. */
    start() {
      const mutation = define('send');
      configure();
      return mutation;
    },

    /** Through the key "send". @param {object} request @param {string} [id] */
    send: (request, id) => /** @type {Mutation<any>} */ (mutations.get('send')).mutate(request, { id }),

    /** Waits for `count` reports of this name, and gives all there are. @param {string} name */
    expect: (name, count = 1) => until(`${count} of "${name}"`, () => reported(name).length >= count && reported(name)),

    /** Waits for a request to be in a state, and gives its row. @param {string} id @param {RequestRow['state']} state */
    reaches: (id, state) => until(`${id} to be ${state}`, () => outbox.getRequests({ id, state })[0]),

    /** Waits until every row is acknowledged and gone. */
    empties: () => until('an empty queue', () => outbox.getRequests({ limit: 1 }).length === 0),

    /** Makes a file of noise, and gives its `path` and `uri`. @param {string} name @param {number} size */
    async file(name, size) {
      const uri = await device.download(`${device.server}/self-test/samples/${size}`, name);
      return { uri, path: decodeURIComponent(uri.replace(/^file:\/+/, '/')) };
    },

    /** The code and message of what `work` throws or rejects with. @param {() => unknown} work */
    refusal: (work) =>
      new Promise((resolve) => resolve(work())).then(
        () => 'not refused',
        (error) =>
          error instanceof device.library.OutboxError ? `${error.code} ${error.message}` : `not ours: ${error}`,
      ),
  };
}

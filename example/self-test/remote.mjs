// @ts-check
// The app's way to routes.mjs.
/** @import { Device } from './types' */

/**
 * @param {Pick<Device, 'fetch' | 'server'>} device
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function ask(device, method, path, body) {
  const response = await device.fetch(`${device.server}/self-test/${path}`, { method, body: JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw new Error(`the server refused ${method} ${path}: ${JSON.stringify(answer)}`);
  return answer;
}

/**
 * Has the server play its part of a scenario while `work` runs. `work` gets the path of that run.
 * @param {Pick<Device, 'fetch' | 'server'>} device
 * @param {string} name
 * @param {(run: string) => Promise<void>} work
 */
export async function withRun(device, name, work) {
  const run = `runs/${await ask(device, 'POST', 'runs', { name })}`;
  try {
    await work(run);
  } finally {
    await ask(device, 'DELETE', run);
  }
}

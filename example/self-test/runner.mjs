// @ts-check
/** @import { Device, Scenario, Step, Verdict } from './types' */
import { obstacle } from './needs.mjs';
import { ask, withRun } from './remote.mjs';
import { createWorld } from './world.mjs';

const LONGEST_SCENARIO_MS = 300_000;

/** @param {Device} device @param {Scenario} scenario */
async function runAlone(device, { name, run: step }) {
  const outbox = device.library.createUploadClient();
  const tooLong = async () => {
    await device.sleep(LONGEST_SCENARIO_MS);
    throw new Error('it did not end');
  };
  try {
    await outbox.clear();
    await outbox.resume();
    await withRun(device, name, (run) =>
      Promise.race([/** @type {Step} */ (step)(createWorld(device, outbox, run)), tooLong()]),
    );
  } finally {
    const cleared = outbox.clear();
    // Not awaited: it waits for handlers, and a scenario that failed may have left one hanging.
    void outbox.close();
    await cleared;
  }
}

/** @param {Device} device @param {Scenario} scenario @returns {Promise<Verdict>} */
async function judge(device, scenario) {
  const { name } = scenario;
  const reason = obstacle(scenario, device.offers);
  if (reason) return { name, outcome: 'skipped', reason };
  try {
    await runAlone(device, scenario);
    return { name, outcome: 'passed' };
  } catch (error) {
    return { name, outcome: 'failed', reason: String(error) };
  }
}

/**
 * Runs the scenarios one after another on the app's own queue, which it erases, and tells the server how they went.
 * It rejects if the server cannot be reached.
 * @param {Device} device
 * @param {Scenario[]} scenarios
 * @param {(verdicts: Verdict[]) => void} onVerdict Gets all so far.
 */
export async function runSelfTest(device, scenarios, onVerdict) {
  await ask(device, 'POST', 'start', { device: device.name });
  /** @type {Verdict[]} */
  const verdicts = [];
  for (const scenario of scenarios) {
    verdicts.push(await judge(device, scenario));
    onVerdict([...verdicts]);
  }
  await ask(device, 'POST', 'report', verdicts);
}

/** @param {Verdict[]} verdicts */
export function summary(verdicts) {
  const count = (/** @type {string} */ outcome) => verdicts.filter((each) => each.outcome === outcome).length;
  return ['passed', 'failed', 'skipped'].map((outcome) => `${count(outcome)} ${outcome}`).join(', ');
}

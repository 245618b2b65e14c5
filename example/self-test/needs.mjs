// @ts-check
/** @import { Need, Scenario } from './types' */

/** @type {Record<Need, string>} */
const REASONS = {
  restart: 'It needs a kill or a reload, so only scripts/test js runs it.',
  appQueue: "It needs React Native's one queue for the whole process.",
  playedShell: 'It needs a played notification, so only scripts/test js runs it.',
  slots: 'Here the system, and not the queue, decides how many requests are in flight.',
};

/**
 * Why a device that offers these cannot run the scenario, or undefined if it can.
 * @param {Scenario} scenario
 * @param {Need[]} offers
 */
export function obstacle({ needs = [], run }, offers) {
  /** @type {Need[]} */
  const all = Array.isArray(run) ? ['restart', ...needs] : needs;
  const lacking = all.find((need) => !offers.includes(need));
  return lacking && REASONS[lacking];
}

// @ts-check
// What the scenarios use of node:assert, which a phone lacks.

/**
 * Equal values, and no others, get the same text.
 * @param {unknown} value
 * @returns {string}
 */
function show(value) {
  if (Array.isArray(value)) return `[${value.map(show).join(', ')}]`;
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value !== 'object' || value === null) return String(value);
  if (Object.getPrototypeOf(value) !== Object.prototype) throw new Error(`only plain data can be compared: ${value}`);
  const fields = Object.entries(value).map(([key, each]) => `${show(key)}: ${show(each)}`);
  return `{${fields.sort().join(', ')}}`;
}

/** @param {unknown} condition @param {string} message */
export function ok(condition, message) {
  if (!condition) throw new Error(message);
}

/** Deep and strict. @param {unknown} actual @param {unknown} expected */
export function equal(actual, expected) {
  ok(show(actual) === show(expected), `expected ${show(expected)}, but got ${show(actual)}`);
}

/** @param {unknown} text @param {RegExp} pattern */
export function match(text, pattern) {
  ok(typeof text === 'string' && pattern.test(text), `expected ${pattern}, but got ${show(text)}`);
}

import { OutboxError } from './errors';

const MAX_NESTING = 256;

interface Fault {
  /** Innermost first. */
  path: (string | number)[];
  cause: string;
}

const fault = (cause: string): Fault => ({ path: [], cause });

function findFault(value: unknown, parents: object[]): Fault | undefined {
  switch (typeof value) {
    case 'object':
      return value === null ? undefined : findFaultIn(value, parents);
    case 'number':
      return Number.isFinite(value) ? undefined : fault(`${value} is not JSON`);
    case 'bigint':
    case 'function':
    case 'symbol':
      return fault(`a ${typeof value} is not JSON`);
    default:
      return undefined;
  }
}

function findFaultIn(value: object, parents: object[]): Fault | undefined {
  if ('toJSON' in value && typeof value.toJSON === 'function') return undefined;
  if (parents.includes(value)) return fault('it holds itself, which JSON cannot');
  if (parents.length > MAX_NESTING) return fault(`it is nested deeper than the limit of ${MAX_NESTING}`);
  const isArray = Array.isArray(value);
  const type = isArray ? 'Object' : Object.prototype.toString.call(value).slice('[object '.length, -1);
  if (type !== 'Object') return fault(`a ${type} is not JSON`);

  parents.push(value);
  for (const name of isArray ? value.keys() : Object.keys(value)) {
    const found = findFault((value as Record<string | number, unknown>)[name], parents);
    if (found) {
      found.path.push(name);
      return found;
    }
  }
  parents.pop();
  return undefined;
}

/**
 * JSON.stringify, but it refuses what that would drop or change in silence: a function, a Map, NaN and the like.
 * Every other check is the core's.
 */
export function toJson(value: object): string {
  const found = findFault(value, []);
  if (!found) return JSON.stringify(value);
  const steps = found.path.reverse().slice(0, 8);
  const field = steps.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`)).join('');
  throw new OutboxError('E_INVALID', `${field.replace(/^\./, '') || 'the argument'}: ${found.cause}`);
}

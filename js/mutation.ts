import type { Channel } from './channel';
import type { Delivery } from './delivery';
import { OutboxError } from './errors';
import type { AnyDefinition } from './handlers';
import { toJson } from './json';
import type { Mutation } from './types';

/** What a mutation needs of its client. */
export interface Outlet {
  readonly channel: Channel;
  readonly delivery: Delivery;
  /** The fields of an `enqueue` command. Throws OutboxError once the client is closed. */
  enqueueFields(): object;
  /** Warns if `stored` takes too long. */
  watch(key: string, stored: Promise<unknown>): void;
}

interface Encoded {
  id: string | undefined;
  json: string;
}

const ignore = (): void => undefined;

function encode(definition: AnyDefinition, vars: unknown, givenId?: string): Encoded {
  const request = definition.request(vars);
  const loose = request as { then?: unknown } | null | undefined;
  if (typeof loose !== 'object' || loose === null || loose.then) {
    throw new OutboxError('E_INVALID', `request: must return an object, and cannot be async, in "${definition.key}"`);
  }
  const id = givenId ?? request.id ?? undefined;
  const fileMode = request.fileMode ?? (request.parts ? 'move' : undefined);
  return { id, json: toJson({ ...request, fileMode, id, key: definition.key, vars }) };
}

function encodeOrRefuse(definition: AnyDefinition, vars: unknown): string | OutboxError {
  try {
    return encode(definition, vars).json;
  } catch (thrown) {
    if (thrown instanceof OutboxError) return thrown;
    throw thrown;
  }
}

export function createMutation(definition: AnyDefinition, outlet: Outlet): Mutation<unknown> {
  const { channel, delivery } = outlet;
  const { key } = definition;

  async function mutate(vars: unknown, options?: { id?: string }): Promise<{ id: string }> {
    const { id, json } = encode(definition, vars, options?.id);
    const stored = channel.call<string>('enqueue', outlet.enqueueFields(), json);
    // The journal may already hold a result for this id.
    if (id !== undefined) delivery.holdBack(id, stored.then(ignore, ignore));
    outlet.watch(key, stored);
    return { id: await stored };
  }

  async function mutateMany(list: readonly unknown[]): Promise<{ id: string }[]> {
    const requests = list.map((vars) => encodeOrRefuse(definition, vars));
    const fields = outlet.enqueueFields();
    const all = Promise.all(
      requests.map((json) =>
        (typeof json === 'string' ? channel.call<string>('enqueue', fields, json) : Promise.reject(json)).then(
          (id) => {
            // An early one may have its result before the last one is stored.
            delivery.holdBack(id, resumed);
            return { id };
          },
          (error: unknown) => ({ error: error as OutboxError }),
        ),
      ),
    );
    // The answer to a ping comes in a later task, when the caller has the ids.
    const resumed: Promise<unknown> = all.then(() => channel.call('ping')).catch(ignore);
    outlet.watch(key, all);

    const outcomes = await all;
    const index = outcomes.findIndex((outcome) => 'error' in outcome);
    const first = outcomes[index];
    if (!first || 'id' in first) return outcomes as { id: string }[];
    throw Object.assign(new OutboxError(first.error.code, `list[${index}]: ${first.error.message}`), { outcomes });
  }

  return { key, mutate, mutateMany };
}

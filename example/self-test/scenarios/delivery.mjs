import { equal, match, ok } from '../assert.mjs';
import { idsOf, never } from './helpers.mjs';

/** A life of the app in which the handler throws for "bad", and has done so `deliveries - 1` times before. */
const throwingLife = (deliveries) =>
  async function ({ outbox, url, define, configure, send, report, reported, expect, until }) {
    define('send', {
      async onSuccess(data, vars, meta) {
        report(meta.id, meta.deliveries);
        if (meta.id === 'bad') throw new Error('the database is busy');
      },
    });
    configure();
    if (deliveries === 1) await send({ url }, 'bad');
    match((await expect('warning'))[0], /"send" threw for "bad".*the database is busy/);
    await send({ url }, 'good');
    await expect('good');
    await until('one row', () => outbox.getRequests().length === 1);
    equal(reported('bad'), [deliveries]);
  };

/** @param {'reload' | 'reload-late'} how @returns {import('../types').Scenario} */
function reloadDuringATransfer(how) {
  const SIZE = 24 << 20;
  function boot({ outbox, define, configure, report }, overrides) {
    define('send', overrides);
    configure();
    for (const name of ['state', 'progress', 'attempt']) outbox.addListener(name, () => report(name));
  }
  /** It leaves the result to the last life, and ends with answers and events on their way to the runtime. */
  const shortLife = (work) => async (world) => {
    boot(world, { onSuccess: never });
    await work?.(world);
    for (let i = 0; i < 50; i++) void world.outbox.setWifiOnly(false);
  };
  async function begin({ url, file, send, expect }) {
    await send({ url, file: (await file('video', SIZE)).path }, 'big');
    await expect('progress');
  }
  const release = ({ server }) => server.release();

  return {
    name: `a ${how} during a transfer loses nothing`,
    needs: how === 'reload-late' ? ['appQueue'] : [],
    holdsBodies: true,
    run: [
      ...[begin, undefined, undefined, undefined, release].flatMap((work) => [shortLife(work), how]),
      async (world) => {
        const { device, server, expect, empties } = world;
        boot(world);
        await expect('success');
        await empties();
        equal((await server.requests()).at(-1).sha256, (await server.sample(SIZE)).sha256);
        // A phone's queue belongs to the process. A Node worker's ends with it, and the next one takes over.
        if (device.offers.includes('appQueue')) equal(await server.started(), 1);
      },
    ],
  };
}

/** @type {import('../types').Scenario[]} */
export default [
  {
    name: 'after a kill, a result is replayed and a lost answer is asked for again',
    answer({ url }, requests) {
      if (requests.length > 2) return { body: 'second' };
      return url === '/lost' ? never() : { body: 'first' };
    },
    run: [
      async ({ server, url, define, configure, report, expect, until }) => {
        const hanging = define('send', { onSuccess: () => new Promise(() => report('handling')) });
        configure();
        await hanging.mutateMany(['answered', 'lost'].map((id) => ({ id, url: `${url}/${id}` })));
        await expect('handling');
        await until('both requests', async () => (await server.requests()).length === 2);
      },
      'kill',
      async ({ server, start, expect, empties }) => {
        start();
        const results = (await expect('success', 2)).map(({ data, meta }) => [meta.id, data.body, meta.deliveries]);
        equal(results, [
          ['answered', 'first', 2],
          ['lost', 'second', 1],
        ]);
        const requests = await server.requests();
        const keys = requests.filter(({ url }) => url === '/lost').map(({ headers }) => headers['idempotency-key']);
        equal([requests.length, keys.length, new Set(keys).size], [3, 2, 1]);
        ok(keys[0], 'there is no Idempotency-Key');
        await empties();
      },
      'kill',
      async ({ url, start, send, expect }) => {
        start();
        await send({ url }, 'later');
        equal(idsOf(await expect('success')), ['later']);
      },
    ],
  },

  {
    name: 'a handler that throws gets the result at each start, and holds up no other',
    run: [
      throwingLife(1),
      'quit',
      throwingLife(2),
      'quit',
      async ({ server, start, expect, empties }) => {
        start();
        equal((await expect('success'))[0].meta.deliveries, 3);
        equal(await server.started(), 3);
        await empties();
      },
    ],
  },

  {
    name: 'a result with an unknown key is held until the key is defined',
    run: [
      async ({ url, define, reaches, reported }) => {
        await define('old').mutateMany(['a', 'b'].map((id) => ({ id, url, lane: 'x' })));
        await reaches('b', 'completed');
        ok(reported('success').length === 0, 'nothing is delivered before configure()');
      },
      'quit',
      async ({ outbox, url, start, define, send, report, reported, expect, empties }) => {
        start();
        outbox.addListener('state', (event) => event.reason && report('held', event));
        const held = (await expect('held', 2)).map(({ id, key, state, reason }) => [id, key, state, reason]);
        equal(held, [
          ['a', 'old', 'completed', 'unhandled-key'],
          ['b', 'old', 'completed', 'unhandled-key'],
        ]);
        await send({ url }, 'other');
        await expect('success');

        define('old');
        await empties();
        const results = reported('success').map(({ meta }) => [meta.id, meta.deliveries]);
        equal(results, [
          ['other', 1],
          ['a', 1],
          ['b', 1],
        ]);
      },
    ],
  },

  {
    name: "one id's results come in order, one at a time",
    answer: (request, requests) => ({ status: requests.length === 1 ? 400 : 200 }),
    async run({ outbox, url, define, configure, send, report, expect, reaches, empties }) {
      configure();
      define('send', {
        async onError(error, vars, { id }) {
          await outbox.retry(id);
          await new Promise((resolve) => report('waiting', resolve));
        },
      });
      await send({ url }, 'twice');
      const [finish] = await expect('waiting');
      await reaches('twice', 'completed');
      await send({ url }, 'other');
      equal(idsOf(await expect('success')), ['other']);

      finish();
      equal((await expect('success', 2))[1].meta.id, 'twice');
      await empties();
    },
  },

  {
    name: 'no handler runs before its mutate has resolved, and each runs once',
    async run({ server, url, define, configure, empties }) {
      const known = new Set();
      const tooEarly = [];
      let left = 1200;
      let finish;
      const finished = new Promise((resolve) => (finish = resolve));
      const many = define('send', {
        onSuccess(data, vars, { id }) {
          if (!known.delete(id)) tooEarly.push(id);
          if (--left === 0) finish();
        },
      });
      configure();
      // As deep as an app's own wrappers might be.
      const wrapped = async (depth, work) => (depth === 0 ? await work() : await wrapped(depth - 1, work));
      const singles = Array.from({ length: 100 }, async () =>
        known.add((await wrapped(20, () => many.mutate({ url }))).id),
      );
      for (const { id } of await wrapped(20, () => many.mutateMany(Array(1100).fill({ url })))) known.add(id);
      await Promise.all([...singles, finished]);
      equal([tooEarly, await server.started()], [[], 1200]);
      await empties();
    },
  },

  reloadDuringATransfer('reload'),
  reloadDuringATransfer('reload-late'),
];

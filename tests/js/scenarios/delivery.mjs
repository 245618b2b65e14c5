import assert from 'node:assert/strict';

import { gate, randomFile, until } from '../support/world.mjs';

export default function delivery(scenario, { phone }) {
  scenario(
    'after a kill, a result is replayed and a lost answer is asked for again',
    async ({ server, url, launch, start }) => {
      server.answer = (request) => (request.url === '/lost' ? gate() : { body: 'first' });
      const first = launch();
      await first.do(({ define, configure, report }, base) => {
        const hanging = define('send', { onSuccess: () => new Promise(() => report('handling')) });
        configure();
        return hanging.mutateMany(['answered', 'lost'].map((id) => ({ id, url: `${base}/${id}` })));
      }, url);
      await first.expect('handling');
      await until(() => server.requests.length === 2);
      await first.kill();

      server.answer = () => ({ body: 'second' });
      const second = await start();
      const results = (await second.expect('success', 2)).map(({ data, meta }) => [
        meta.id,
        data.body,
        meta.deliveries,
      ]);
      assert.deepEqual(results, [
        ['answered', 'first', 2],
        ['lost', 'second', 1],
      ]);
      const keys = server.requests
        .filter((request) => request.url === '/lost')
        .map(({ headers }) => headers['idempotency-key']);
      assert.deepEqual([server.requests.length, keys.length, new Set(keys).size], [3, 2, 1]);
      assert.ok(keys[0]);
      await second.empties();
      await second.kill();

      const third = await start();
      await third.send({ url }, 'later');
      assert.deepEqual(
        (await third.expect('success')).map(({ meta }) => meta.id),
        ['later'],
      );
    },
  );

  scenario(
    'a handler that throws gets the result at each start, and holds up no other',
    async ({ server, url, launch, start }) => {
      for (const deliveries of [1, 2]) {
        const app = launch();
        await app.do(
          async ({ define, configure, report }, base, isFirst) => {
            const throwing = define('send', {
              async onSuccess(data, vars, meta) {
                report(meta.id, meta.deliveries);
                if (meta.id === 'bad') throw new Error('the database is busy');
              },
            });
            configure();
            if (isFirst) await throwing.mutate({ url: base }, { id: 'bad' });
          },
          url,
          deliveries === 1,
        );
        assert.match((await app.expect('warning'))[0], /"send" threw for "bad".*the database is busy/);
        await app.send({ url }, 'good');
        await app.expect('good');
        await until(async () => (await app.rows()).length === 1);
        assert.deepEqual(app.reported('bad'), [deliveries]);
        await app.quit();
      }
      const app = await start();
      assert.equal((await app.expect('success'))[0].meta.deliveries, 3);
      assert.equal(server.requests.length, 3);
      await app.empties();
    },
  );

  scenario('a result with an unknown key is held until the key is defined', async ({ url, launch }) => {
    const first = launch();
    await first.do(
      ({ define }, base) =>
        define('old').mutateMany([
          { id: 'a', url: base, lane: 'x' },
          { id: 'b', url: base, lane: 'x' },
        ]),
      url,
    );
    await first.reaches('b', 'completed');
    assert.deepEqual(first.reported('success'), [], 'nothing is delivered before configure()');
    await first.quit();

    const app = launch();
    await app.do(({ outbox, define, configure, report }) => {
      define('send');
      configure();
      outbox.addListener('state', (event) => event.reason && report('held', event));
    });
    const held = (await app.expect('held', 2)).map(({ id, key, state, reason }) => [id, key, state, reason]);
    assert.deepEqual(held, [
      ['a', 'old', 'completed', 'unhandled-key'],
      ['b', 'old', 'completed', 'unhandled-key'],
    ]);
    await app.send({ url }, 'other');
    await app.expect('success');

    await app.do(({ define }) => void define('old'));
    await app.empties();
    const results = app.reported('success').map(({ meta }) => [meta.id, meta.deliveries]);
    assert.deepEqual(results, [
      ['other', 1],
      ['a', 1],
      ['b', 1],
    ]);
  });

  scenario("one id's results come in order, one at a time", async ({ server, url, launch }) => {
    server.answer = () => ({ status: server.requests.length === 1 ? 400 : 200 });
    const app = launch();
    await app.do(({ outbox, define, configure, report, kept }, base) => {
      configure();
      const onError = async (error, vars, { id }) => {
        await outbox.retry(id);
        await new Promise((resolve) => report('waiting', void (kept.finish = resolve)));
      };
      return define('send', { onError }).mutate({ url: base }, { id: 'twice' });
    }, url);
    await app.expect('waiting');
    await app.reaches('twice', 'completed');
    await app.send({ url }, 'other');
    assert.deepEqual(
      (await app.expect('success')).map(({ meta }) => meta.id),
      ['other'],
    );

    await app.do(({ kept }) => kept.finish());
    assert.equal((await app.expect('success', 2))[1].meta.id, 'twice');
    await app.empties();
  });

  scenario('no handler runs before its mutate has resolved, and each runs once', async ({ server, url, launch }) => {
    const app = launch();
    const early = await app.do(async ({ define, configure }, base) => {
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
        known.add((await wrapped(20, () => many.mutate({ url: base }))).id),
      );
      for (const { id } of await wrapped(20, () => many.mutateMany(Array(1100).fill({ url: base })))) known.add(id);
      await Promise.all([...singles, finished]);
      return tooEarly;
    }, url);
    assert.deepEqual([early, server.requests.length], [[], 1200]);
    await app.empties();
  });

  for (const how of phone ? ['reload', 'reload-late'] : ['reload']) {
    scenario(`a ${how} during a transfer loses nothing`, async ({ folder, server, url, launch }) => {
      const { file, bytes } = randomFile(folder, 'video', 24 << 20);
      const reading = gate();
      server.onStart = () => reading;
      const app = launch();
      const boot = ({ outbox, define, configure, report }) => {
        define('send');
        configure();
        for (const name of ['state', 'progress', 'attempt']) outbox.addListener(name, () => report(name));
      };
      await app.do(boot);
      await app.send({ url, file }, 'big');
      await app.expect('progress');

      for (let round = 0; round < 5; round++) {
        // Answers and events are on their way to the runtime as it goes.
        await app.do(({ outbox }) => void Array.from({ length: 50 }, () => outbox.setWifiOnly(false)));
        app.reload(how);
        await app.do(boot);
        if (round === 3) reading.open();
      }
      await app.expect('success');
      await app.empties();
      assert.ok(server.requests.at(-1).body.equals(bytes));
      // A phone's queue belongs to the process. A Node worker's ends with it, and the next one takes over.
      if (phone) assert.equal(server.started, 1);
    });
  }
}

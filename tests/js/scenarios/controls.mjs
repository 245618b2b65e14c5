import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import { gate, randomFile, until } from '../support/world.mjs';

export default function controls(scenario, { phone }) {
  scenario('a 401 parks until updateHeaders', async ({ server, url, start }) => {
    server.answer = ({ headers }) => ({ status: headers.authorization === 'Bearer new' ? 200 : 401 });
    const app = await start();
    await app.do(({ configure }) => configure({ headers: () => ({ Authorization: 'Bearer old' }) }));
    await app.send({ url }, 'a');
    assert.equal((await app.reaches('a', 'awaiting-auth')).lastError.httpCode, 401);

    await app.do(({ outbox }) => outbox.updateHeaders({ authorization: 'Bearer other' }, { keys: ['other'] }));
    await app.do(({ outbox }, origin) => outbox.updateHeaders({ authorization: 'Bearer new' }, { origin }), url);
    await app.expect('success');
    assert.deepEqual(
      server.requests.map(({ headers }) => headers.authorization),
      ['Bearer old', 'Bearer new'],
    );
    assert.deepEqual(app.reported('error'), []);
  });

  scenario('pause holds a key across a restart, and cancel calls no handler', async ({ server, url, start }) => {
    const first = await start();
    await first.do(({ outbox }) => outbox.pause({ keys: ['send'] }));
    for (const id of ['kept', 'dropped']) await first.send({ url: `${url}/${id}` }, id);
    await first.kill();

    const app = await start();
    assert.deepEqual(
      (await app.rows({ state: ['paused'] })).map(({ id }) => id),
      ['kept', 'dropped'],
    );
    await app.do(async ({ outbox }) => {
      await outbox.cancel('dropped');
      await outbox.cancel('unknown');
      await outbox.resume({ keys: ['send'] });
    });
    await app.empties();
    assert.deepEqual([app.reported('success').length, app.reported('error')], [1, []]);
    assert.deepEqual(
      server.requests.map((request) => request.url),
      ['/kept'],
    );
    assert.deepEqual(await app.do(({ outbox }) => outbox.takeDiagnostics()), []);
  });

  scenario('a lane keeps the order of the calls through a retry', async ({ server, url, start }) => {
    server.answer = () => ({ status: server.requests.length === 1 ? 503 : 200 });
    const app = await start();
    await app.do(({ kept }, base) => {
      const retry = { backoff: { baseMs: 20 } };
      return Promise.all(
        ['A', 'B', 'C'].map((name) => kept.send.mutate({ url: `${base}/${name}`, lane: 'chat', retry })),
      );
    }, url);
    await app.expect('success', 3);
    assert.deepEqual(
      server.requests.map((request) => request.url),
      ['/A', '/A', '/B', '/C'],
    );
  });

  scenario('a high priority passes large uploads that fill every slot', async ({ folder, server, url, start }) => {
    const { file } = randomFile(folder, 'video', 9 << 20);
    server.answer = (request) => (request.url === '/large' ? gate() : {});
    const app = await start();
    for (let i = 0; i < 5; i++) await app.send({ url: `${url}/large`, file, fileMode: 'reference' }, `large ${i}`);
    await until(() => server.started === 4);
    await app.send({ url, priority: 'high' }, 'urgent');
    assert.equal((await app.expect('success'))[0].meta.id, 'urgent');
    assert.equal((await app.rows({ id: 'large 4' }))[0].waitingFor, 'slot');
  });

  scenario('clear leaves nothing of the old user', async ({ directory, server, url, launch }) => {
    const answers = { '/parked': { status: 401 }, '/running': gate(), '/failed': { status: 400 } };
    server.answer = (request) => (server.requests.length > 3 ? {} : answers[request.url]);
    const app = launch();
    await app.do(({ outbox, define, configure, report, kept }, base) => {
      configure({ headers: () => ({ Authorization: 'Bearer old-secret' }) });
      const onError = () => new Promise((resolve) => report('failed', void (kept.finish = resolve)));
      outbox.addListener('attempt', () => report('attempt'));
      return define('send', { onError }).mutateMany(
        ['parked', 'running', 'failed'].map((id) => ({ id, url: `${base}/${id}` })),
      );
    }, url);
    await app.reaches('parked', 'awaiting-auth');
    await until(() => server.requests.length === 3);
    // This one's second result has been read, and waits behind the handler of its first.
    await app.expect('failed');
    await app.do(({ outbox }) => outbox.retry('failed'));
    await app.reaches('failed', 'completed');
    await app.send({ url }, 'marker');
    await app.expect('success');

    await app.do(async ({ outbox, configure, kept }) => {
      await outbox.clear();
      kept.finish();
      configure({ headers: () => ({ Authorization: 'Bearer new' }) });
      await outbox.updateHeaders({ Authorization: 'Bearer new' });
    });
    assert.deepEqual(await app.rows(), []);
    const files = fs.readdirSync(directory, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    assert.ok(files.length > 0);
    for (const { parentPath, name } of files)
      assert.ok(!fs.readFileSync(path.join(parentPath, name)).includes('old-secret'), name);

    await app.send({ url: `${url}/fresh` }, 'fresh');
    await app.empties();
    assert.deepEqual(
      app.reported('success').map(({ meta }) => meta.id),
      ['marker', 'fresh'],
    );
    assert.deepEqual(
      server.requests.filter(({ headers }) => headers.authorization === 'Bearer new').map((request) => request.url),
      ['/fresh'],
    );
  });

  if (!phone) return;

  scenario("Android's options reach the shell, and a tap reaches its listener", async ({ launch }) => {
    const app = launch();
    await app.do(({ outbox, configure, report }) => {
      outbox.android.addNotificationListener(() => report('tap'));
      configure({ android: { notificationTitle: 'Sending 📷' } });
    });
    assert.deepEqual(await app.expect('platform'), [{ android: { notificationTitle: 'Sending 📷' } }]);
    await app.expect('tap');
  });

  scenario('a tap that nobody heard is kept for the first listener', async ({ launch }) => {
    const app = launch();
    await app.do(({ outbox, configure }) => {
      configure({ android: { notificationTitle: 'Sending' } });
      return outbox.resume();
    });
    await app.do(({ outbox, report }) => void outbox.android.addNotificationListener(() => report('tap')));
    await app.expect('tap');
  });

  scenario('two clients share the queue, each with its own results', async ({ url, start }) => {
    const app = await start();
    await app.do(({ library, report, kept }, base) => {
      const second = library.createUploadClient();
      const own = second.define({
        key: 'own',
        request: () => ({ url: base }),
        onSuccess: (data, vars, meta) => report('own', meta),
      });
      second.configure();
      return Promise.all([own.mutate(), kept.send.mutate({ url: base })]);
    }, url);
    await app.empties();
    assert.deepEqual(
      app.reported('own').map(({ key, deliveries }) => [key, deliveries]),
      [['own', 1]],
    );
    assert.deepEqual(
      app.reported('success').map(({ meta }) => [meta.key, meta.deliveries]),
      [['send', 1]],
    );
  });
}

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { pathToFileURL } from 'node:url';

import { randomFile } from '../support/world.mjs';

export default function requests(scenario) {
  scenario('a request is sent, parsed, handled and acknowledged', async ({ server, url, launch }) => {
    server.answer = () => ({ status: 201, body: '{"noteId": 7}' });
    const app = launch();
    const { id } = await app.do(({ define, configure }, base) => {
      configure({ headers: () => ({ Authorization: 'Bearer a', 'X-Kind': 'shared', 'X-None': undefined }) });
      const note = define('note', {
        request: ({ text }) => ({ url: `${base}/notes`, headers: { 'x-kind': 'own' }, data: { text } }),
        response: (json, vars) => `${json.noteId} for ${vars.text}`,
      });
      return note.mutate({ text: 'hello' });
    }, url);

    const [{ data, vars, meta }] = await app.expect('success');
    const [{ method, headers, body }] = server.requests;
    assert.deepEqual([method, body.toString()], ['POST', '{"text":"hello"}']);
    assert.deepEqual([headers.authorization, headers['x-kind'], headers['x-none']], ['Bearer a', 'own', undefined]);
    assert.deepEqual([data, vars], ['7 for hello', { text: 'hello' }]);
    assert.deepEqual(meta, {
      id,
      key: 'note',
      at: meta.at,
      attempts: 1,
      requestId: headers['x-request-id'],
      deliveries: 1,
    });
    assert.ok(Math.abs(meta.at - Date.now()) < 600_000);
    await app.empties();
  });

  scenario('null, emoji and odd text cross both ways', async ({ server, url, launch }) => {
    const odd = {
      none: null,
      list: [null, 0, -1.5, false],
      text: '📷 Zürich \u0000 "\\\n\u2028 👩‍👩‍👧',
      '🔑': 2 ** 53 - 1,
    };
    server.answer = ({ body }) => ({ body });
    const app = launch();
    const rows = await app.do(
      async ({ outbox, define, configure }, base, vars) => {
        const echo = define('эхо 📣', {
          request: (data) => ({ url: base, data, lane: 'a' }),
          response: (json) => json,
        });
        await echo.mutate(vars, { id: 'id 🆔' });
        await echo.mutate(null);
        await echo.mutate();
        const before = outbox.getRequests({ key: 'эхо 📣' });
        configure();
        return before;
      },
      url,
      odd,
    );

    const results = await app.expect('success', 3);
    assert.deepEqual(
      rows.map(({ vars }) => vars),
      [odd, null, null],
    );
    assert.deepEqual(
      results.map(({ vars }) => vars),
      [odd, null, null],
    );
    assert.deepEqual(
      results.map(({ data }) => data),
      [odd, null, undefined],
    );
    assert.equal(results[0].meta.id, 'id 🆔');
    assert.deepEqual(
      server.requests.map(({ body }) => body.toString()),
      [JSON.stringify(odd), 'null', ''],
    );
  });

  scenario('bad input is refused by name, and stores nothing', async ({ server, url, start }) => {
    const app = await start();
    const refusals = await app.do(({ outbox, kept, define, refusal }, base) => {
      const cycle = { list: [] };
      cycle.list.push(cycle);
      let deep = [];
      for (let i = 0; i < 100_000; i++) deep = [deep];
      const withData = (data) => () => kept.send.mutate({ url: base, data });
      return Promise.all(
        [
          withData(cycle),
          withData({ count: BigInt(1) }),
          withData([() => 1]),
          withData({ tags: new Set() }),
          withData(deep),
          withData('cut \ud83d'),
          () => kept.send.mutate({ url: base, expiresAt: NaN }),
          () => kept.send.mutate({ url: base, heders: {} }),
          () => kept.send.mutate({ url: base, headers: { a: 'b\r\nc: d' } }),
          () => kept.send.mutate({ url: base, file: '/no/such/file' }),
          () => kept.send.mutate({ url: base }, { id: 7 }),
          () => define('late', { request: async () => ({ url: base }) }).mutate(),
          () => define('typo', { onSuccess: 'done' }),
          () => outbox.cancel('cut \ud83d'),
          () => outbox.retry('unknown'),
          () => outbox.clear({ key: 'one' }),
          () => outbox.clear(['one']),
          () => outbox.getRequests({ state: 'done' }),
          () => outbox.addListener('completed', () => undefined),
        ].map(refusal),
      );
    }, url);

    const expected = [
      /^E_INVALID data\.list\[0\]: it holds itself/,
      /^E_INVALID data\.count: a bigint/,
      /^E_INVALID data\[0\]: a function/,
      /^E_INVALID data\.tags: a Set/,
      /^E_INVALID data\[0\].*limit of 256/,
      /^E_INVALID .*surrogate/,
      /^E_INVALID expiresAt: NaN/,
      /^E_INVALID unknown field "heders"; did you mean "headers"/,
      /^E_INVALID headers/,
      /^E_FILE_MISSING .*no\/such\/file/,
      /^E_INVALID id: must be a string/,
      /^E_INVALID request: .*async/,
      /^E_INVALID onSuccess: must be a function/,
      /^E_INVALID .*surrogate/,
      /^E_INVALID id: .*unknown/,
      /^E_INVALID unknown field "key"/,
      /^E_INVALID the scope must be an object/,
      /^E_INVALID state: "done" is not one of/,
      /^E_INVALID "completed" is not an event/,
    ];
    assert.equal(refusals.length, expected.length);
    expected.forEach((pattern, index) => assert.match(refusals[index], pattern));
    assert.deepEqual([await app.rows(), server.started], [[], 0]);
  });

  scenario("configure's defaults apply, and a wrong one is reported", async ({ server, url, start }) => {
    server.answer = () => ({ status: server.requests.length < 3 ? 404 : 200 });
    const app = await start();
    const tooLong = await app.do(async ({ configure, kept, refusal }, base) => {
      configure({ maxVarsBytes: 100, retry: { backoff: { baseMs: 1 }, terminalHttp: { exempt: [404] } } });
      await kept.send.mutate({ url: base });
      return refusal(() => kept.send.mutate({ url: base, data: 'x'.repeat(100) }));
    }, url);
    assert.match(tooLong, /^E_INVALID vars: .*100/);
    assert.equal((await app.expect('success'))[0].meta.attempts, 3);

    await app.do(({ configure }) => configure({ lifetime: 5 }));
    assert.match((await app.expect('warning'))[0], /did you mean "lifetimeMs"/);
  });

  scenario('each kind of answer reaches the right handler', async ({ server, url, start }) => {
    const answers = {
      '/missing': { status: 404, body: 'no such thing' },
      '/html': { body: '<html>' },
      '/long': { body: JSON.stringify('x'.repeat(2 << 20)) },
      '/shape': { body: '{}' },
      '/bytes': { headers: { 'X-Kind': 'raw' }, body: Buffer.from([0xff, 0xfe]) },
    };
    server.answer = (request) => answers[request.url];
    const app = await start();
    await app.do(({ define }, base) => {
      const parsed = define('parsed', { response: (json) => json.user.name });
      return parsed.mutateMany(['missing', 'html', 'long', 'shape'].map((id) => ({ id, url: `${base}/${id}` })));
    }, url);
    await app.send({ url: `${url}/bytes` });

    const errors = Object.fromEntries((await app.expect('error', 4)).map(({ error, meta }) => [meta.id, error]));
    const kinds = Object.fromEntries(Object.entries(errors).map(([id, error]) => [id, error.errorKind]));
    assert.deepEqual(kinds, { missing: 'http', html: 'unknown', long: 'truncated', shape: 'unknown' });
    assert.deepEqual([errors.missing.response.body, errors.html.response.body], ['no such thing', '<html>']);
    const [{ data }] = await app.expect('success');
    assert.deepEqual([data.status, data.headers['x-kind'], data.bodyBase64], [200, 'raw', '//4=']);
  });

  scenario('a form with a file arrives, with its events', async ({ folder, server, url, start }) => {
    const { file, bytes } = randomFile(folder, 'a b#1 📷.jpg', 3 << 20);
    const app = await start();
    await app.do(({ outbox, report }) => {
      outbox.addListener('state', () => JSON.parse('a listener that throws'));
      for (const name of ['state', 'progress', 'attempt']) outbox.addListener(name, (event) => report(name, event));
      outbox.addListener('state', () => report('removed listener')).remove();
    });
    const form = [
      { name: 'title', string: 'Zürich' },
      { name: 'photo', path: pathToFileURL(file).href },
    ];
    await app.send({ url: `${url}/photos?token=secret`, form });
    await app.expect('success');

    const [{ headers, body }] = server.requests;
    const fields = await new Response(body, { headers }).formData();
    assert.deepEqual([fields.get('title'), fields.get('photo').name], ['Zürich', 'a b#1 📷.jpg']);
    assert.ok(bytes.equals(Buffer.from(await fields.get('photo').arrayBuffer())));
    assert.deepEqual(
      app.reported('state').map(({ state }) => state),
      ['queued', 'running', 'completed'],
    );
    assert.equal(app.reported('progress').at(-1).bytesSent, body.length);
    const attempts = app.reported('attempt').map((attempt) => [attempt.outcome, attempt.httpCode, attempt.url]);
    assert.deepEqual(attempts, [['completed', 200, `${url}/photos`]]);
    assert.deepEqual([app.reported('warning').length, app.reported('removed listener')], [3, []]);
  });

  scenario('mutateMany stores the good ones and says which are not', async ({ url, start }) => {
    const app = await start();
    const { message, outcomes } = await app.do(({ kept }, base) => {
      const list = [
        { id: 'a', url: base },
        { url: 'ftp://127.0.0.1/' },
        { id: 'c', url: base },
        { url: base, data: NaN },
      ];
      return kept.send.mutateMany(list).catch((error) => ({ message: error.message, outcomes: error.outcomes }));
    }, url);
    assert.match(message, /^list\[1\]: url/);
    assert.deepEqual(
      outcomes.map(({ id, error }) => id ?? error.code),
      ['a', 'E_INVALID', 'c', 'E_INVALID'],
    );
    await app.expect('success', 2);
  });

  scenario('parts park on an expired URL, take new ones, and complete', async ({ folder, server, url, start }) => {
    const { file, bytes } = randomFile(folder, 'video', 1000);
    server.answer = ({ url: target }) => {
      if (target === '/part/2?old') return { status: 403 };
      if (target.startsWith('/part')) return { headers: { etag: `"${target[6]}"` } };
      return { body: '<CompleteMultipartUploadResult></CompleteMultipartUploadResult>' };
    };
    const app = await start();
    await app.do(
      ({ outbox, kept }, base, source) => {
        const parts = outbox
          .chunkPlan(1000, { min: 100, max: 400 })
          .map((range, i) => ({ range, url: `${base}/part/${i}?old` }));
        return kept.send.mutate(
          { file: source, parts, complete: { format: 's3', url: `${base}/done?old` } },
          { id: 'v' },
        );
      },
      url,
      file,
    );
    assert.equal(fs.existsSync(file), false, 'with parts, the file is moved');
    await app.reaches('v', 'awaiting-auth');
    const update = { parts: [0, 1, 2].map((i) => `${url}/part/${i}?new`), complete: { url: `${url}/done?new` } };
    await app.do(({ outbox }, urls) => outbox.updateUrls('v', urls), update);

    const [{ meta }] = await app.expect('success');
    assert.deepEqual(
      meta.parts.map(({ etag }) => etag),
      ['"0"', '"1"', '"2"'],
    );
    const lastOf = (prefix) => server.requests.findLast((request) => request.url.startsWith(prefix));
    assert.deepEqual(Buffer.concat([0, 1, 2].map((i) => lastOf(`/part/${i}`).body)), bytes);
    assert.deepEqual([lastOf('/part/2').url, lastOf('/').url], ['/part/2?new', '/done?new']);
    assert.match(lastOf('/done').body.toString(), /<PartNumber>3<\/PartNumber>/);
  });

  scenario('a tus upload goes on from the offset after a kill', async ({ folder, server, url, start }) => {
    const { file, bytes } = randomFile(folder, 'video', 3000);
    let stored = Buffer.alloc(0);
    let stalled;
    const stalls = new Promise((resolve) => (stalled = resolve));
    server.answer = ({ method, body }) => {
      if (method === 'POST') return { status: 201, headers: { location: '/files/1', 'tus-resumable': '1.0.0' } };
      stored = Buffer.concat([stored, body]);
      if (method === 'PATCH' && stored.length === 2000) return new Promise(stalled);
      return {
        status: 204,
        headers: { 'upload-offset': stored.length, 'upload-length': 3000, 'tus-resumable': '1.0.0' },
      };
    };
    const first = await start();
    await first.send({ url: `${url}/files`, file, tus: { chunkBytes: 1000, metadata: { name: 'video' } } });
    await stalls;
    await first.kill();

    await (await start()).expect('success');
    assert.deepEqual(stored, bytes);
    assert.equal(server.requests[0].headers['upload-metadata'], `name ${btoa('video')}`);
  });
}

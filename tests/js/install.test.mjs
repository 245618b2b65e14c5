// The package as a Node user gets it, in new projects outside the checkout.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { randomFile, ROOT, run, startExampleServer, TARBALL, temporaryFolder, until } from './support/world.mjs';

const ADDON = `node_modules/react-native-outbox/build/node/${process.platform}-${process.arch}.node`;

async function newProject(t, ...installArguments) {
  const cwd = temporaryFolder(t);
  fs.writeFileSync(path.join(cwd, 'package.json'), '{"private": true}');
  fs.copyFileSync(path.join(ROOT, 'example/node/send-file.mjs'), path.join(cwd, 'send-file.mjs'));
  await run('npm', ['install', '--prefer-offline', ...installArguments], { cwd });
  return cwd;
}

async function exampleDeliversAFile(t, cwd) {
  const { url, lines } = await startExampleServer(t);
  const { bytes } = randomFile(cwd, 'photo.jpg', 100_000);

  const { stdout } = await run(process.execPath, ['send-file.mjs', `${url}/files/photo`, 'photo.jpg'], { cwd });
  assert.equal(stdout, 'delivered photo.jpg: 201\n');
  assert.ok((await until(() => lines[0])).includes(createHash('sha256').update(bytes).digest('hex')));
}

test('from a git URL, the install builds the addon, and the example delivers a file', async (t) => {
  // A repository of the working tree, so that what is not committed yet is tested too.
  const repository = path.join(temporaryFolder(t), 'outbox.git');
  await run('git', ['init', '--bare', repository]);
  const git = (...words) => run('git', [`--git-dir=${repository}`, `--work-tree=${ROOT}`, ...words], { cwd: ROOT });
  await git('add', '--all');
  await git('-c', 'user.name=test', '-c', 'user.email=test@localhost', 'commit', '--no-gpg-sign', '--message=test');

  const cwd = await newProject(t, `git+file://${repository}`);
  assert.ok(fs.existsSync(path.join(cwd, ADDON)));
  await exampleDeliversAFile(t, cwd);
});

test('from the tarball, with install scripts off, the first use builds the addon or says why not', async (t) => {
  const cwd = await newProject(t, '--ignore-scripts', TARBALL);
  assert.ok(!fs.existsSync(path.join(cwd, ADDON)));
  const env = { ...process.env, CC: '/no/such/cc', CXX: '/no/such/c++' };
  await assert.rejects(
    run(process.execPath, ['send-file.mjs'], { cwd, env }),
    /needs .* a C\+\+20 compiler[^]*E_UNAVAILABLE/,
  );
  await exampleDeliversAFile(t, cwd);
});

test("the staged SQLite has no symbol under SQLite's own names", async (t) => {
  const object = path.join(temporaryFolder(t), 'sqlite3.o');
  // With the flags of the addon's build, the compiler's cache has it already.
  const flags = '-O2 -DNDEBUG -D_FILE_OFFSET_BITS=64 -fPIC -fvisibility=hidden -pthread -w $CFLAGS';
  await run('sh', ['-c', `\${CC:-cc} ${flags} third_party/sqlite/sqlite3.c -c -o "$0"`, object], { cwd: ROOT });
  const names = (await run('nm', ['--extern-only', '--defined-only', '--format=just-symbols', object])).stdout
    .trim()
    .split('\n');
  assert.ok(names.includes('outbox_sqlite3_open_v2'));
  assert.deepEqual(
    names.filter((name) => !name.startsWith('outbox_')),
    [],
  );
});

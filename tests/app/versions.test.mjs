// Autolinking and codegen, by the tools of the oldest and the newest React Native.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { app, read } from './support.mjs';

test('the oldest is the one that package.json claims', () => {
  const { outbox, reactNative } = app('oldest');
  const [claimed, tested] = [outbox, reactNative].map((folder) => JSON.parse(read(folder, 'package.json')));
  assert.equal(`${claimed.peerDependencies['react-native']}.0`, `>=${tested.version}`);
});

for (const name of ['oldest', 'newest']) {
  const { root, outbox, reactNative, run } = app(name);

  test(`${name}: autolinking finds the pod, the Kotlin package and the C++ module`, () => {
    const { dependencies } = JSON.parse(run('node_modules/.bin/rnc-cli', 'config'));
    const { android, ios } = dependencies['react-native-outbox'].platforms;
    assert.equal(ios.podspecPath, path.join(outbox, 'react-native-outbox.podspec'));
    assert.partialDeepStrictEqual(android, {
      packageImportPath: 'import dev.outbox.OutboxPackage;',
      packageInstance: 'new OutboxPackage()',
      libraryName: 'OutboxSpec',
      cxxModuleCMakeListsModuleName: 'outbox_turbomodule',
      cxxModuleCMakeListsPath: path.join(outbox, 'android/CMakeLists.txt'),
      cxxModuleHeaderName: 'OutboxModule',
    });
  });

  test(`${name}: codegen for iOS writes the spec, and names the module's provider`, () => {
    const out = path.join(root, 'ios/codegen');
    run('node', path.join(reactNative, 'scripts/generate-codegen-artifacts.js'), '-p', '.', '-t', 'ios', '-o', out);
    const generated = (file) => read(out, fs.globSync(`**/${file}`, { cwd: out })[0]);
    assert.match(generated('OutboxSpecJSI.h'), /class JSI_EXPORT NativeOutboxCxxSpec\b/);
    assert.match(generated('RCTModuleProviders.mm'), /@"Outbox": @"OutboxModuleProvider"/);
  });
}

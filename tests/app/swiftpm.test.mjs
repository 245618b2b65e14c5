// Package.swift through React Native's and Expo's own autolinking, and through SwiftPM. Nothing is compiled.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { test } from 'node:test';

import { app, read } from './support.mjs';

const AUTOLINKING = 'ios/build/generated/autolinking';
const EMPTY_XCFRAMEWORK = '<plist version="1.0"><dict><key>AvailableLibraries</key><array/></dict></plist>';
// Their manifests need a newer Swift than Debian has.
const EXPO_MODULES = ['expo', '@expo/dom-webview', '@expo/log-box', 'expo-asset', 'expo-constants', 'expo-keep-awake'];

/** React Native's own manifest for its prebuilt headers, which are a download, around empty folders. */
function addEmptyReactPackage({ root, reactNative }) {
  const { generateXCFrameworksPackageSwift } = createRequire(`${reactNative}/`)('./scripts/spm/generate-spm-package');
  const manifest = generateXCFrameworksPackageSwift();
  const write = (file, text) => {
    fs.mkdirSync(path.dirname(path.join(root, 'ios/build/xcframeworks', file)), { recursive: true });
    fs.writeFileSync(path.join(root, 'ios/build/xcframeworks', file), text);
  };
  write('Package.swift', manifest);
  for (const [, folder] of manifest.matchAll(/path: "(.+)"/g)) {
    if (folder.endsWith('.xcframework')) write(`${folder}/Info.plist`, EMPTY_XCFRAMEWORK);
    else for (const file of ['empty.c', 'include/empty.h']) write(`${folder}/${file}`, '');
  }
}

function autolink(target, ...options) {
  addEmptyReactPackage(target);
  target.run('node', path.join(target.reactNative, 'scripts/setup-apple-spm.js'), 'sync', ...options);
}

/** Has SwiftPM load the whole graph, and gives the names of the packages that the app links. */
function linkedPackages(target) {
  const graph = target.run('swift', 'package', '--package-path', AUTOLINKING, 'show-dependencies', '--format', 'json');
  return JSON.parse(graph).dependencies.map(({ name }) => name);
}

const targetsOf = ({ run }, folder) =>
  JSON.parse(run('swift', 'package', '--package-path', folder, 'describe', '--type', 'json')).targets;

test('React Native links the library', () => {
  autolink(app('newest'));
  assert.deepEqual(linkedPackages(app('newest')), ['ReactNativeOutbox']);
});

test("Expo links the library and the app delegate's subscriber, each once", () => {
  const expo = app('expo');
  const settings = { ios: { exclude: [] }, apple: { exclude: EXPO_MODULES } };
  expo.run('npm', 'pkg', 'set', '--json', `expo.autolinking=${JSON.stringify(settings)}`);
  fs.appendFileSync(path.join(expo.root, 'ios/Podfile'), 'use_expo_modules!\n');
  const config = ['node_modules/.bin/expo-modules-autolinking', 'react-native-config', '--json', '--platform', 'ios'];
  autolink(expo, '--config-command', JSON.stringify(config));
  // Expo ends its argument lists with a comma, which needs that newer Swift too.
  const subscriber = path.join(expo.root, AUTOLINKING, 'expo/expo-source/ReactNativeOutboxExpo');
  fs.writeFileSync(`${subscriber}/Package.swift`, read(subscriber, 'Package.swift').replace(/,(\s*\))/g, '$1'));

  assert.deepEqual(linkedPackages(expo).sort(), ['ReactNativeOutbox', 'ReactNativeOutboxExpo']);
  const provider = read(expo.root, AUTOLINKING, 'expo/ExpoModulesProvider.swift');
  assert.match(provider, /ReactNativeOutboxExpo::OutboxAppDelegateSubscriber\.self/);
  const targets = targetsOf(expo, subscriber);
  assert.deepEqual(targets.flatMap(({ sources }) => sources).sort(), ['OutboxAppDelegateSubscriber.swift', 'empty.c']);
});

test("the library has the pod's sources, search paths and privacy manifest", () => {
  const newest = app('newest');
  // A copy, as SwiftPM would follow a link to the package that it is asked about.
  const copy = path.join(newest.root, 'ios/copy/libs/ReactNativeOutbox');
  fs.cpSync(newest.outbox, copy, { recursive: true });
  const [library] = targetsOf(newest, copy);
  const podspec = read(newest.outbox, 'react-native-outbox.podspec');

  const globs = JSON.parse(`[${podspec.match(/s\.source_files = (.+)/)[1]}]`);
  const ofPod = fs.globSync(globs, { cwd: newest.outbox }).filter((file) => !file.endsWith('.h'));
  assert.deepEqual(library.sources.sort(), ofPod.sort());
  assert.deepEqual(
    library.resources.map((resource) => path.relative(copy, resource.path)),
    [podspec.match(/s\.resource_bundles = .+ => "(.+)"/)[1]],
  );
  const [{ settings }] = JSON.parse(newest.run('swift', 'package', '--package-path', copy, 'dump-package')).targets;
  assert.deepEqual(
    settings.flatMap(({ kind }) => kind.headerSearchPath?._0 ?? []),
    podspec.match(/search_paths = %w\[(.+)\]/)[1].split(' '),
  );
});

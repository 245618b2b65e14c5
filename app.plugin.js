// The Expo config plugin. iOS needs no change here: expo/ has the app delegate's subscriber.
const { readFileSync } = require('node:fs');
const { join } = require('node:path');

const { AndroidConfig, createRunOncePlugin } = require('expo/config-plugins');

const { name, version } = require('./package.json');

/** @type {import('expo/config-plugins').ConfigPlugin} */
function withOutbox(config) {
  if ('newArchEnabled' in config && config.newArchEnabled === false) {
    throw new Error(`${name} needs the New Architecture: remove "newArchEnabled": false from the app's config`);
  }
  // In the app's own config they show in `expo config`, and `android.blockedPermissions` can take them out.
  const manifest = readFileSync(join(__dirname, 'android/src/main/AndroidManifest.xml'), 'utf8');
  const permissions = Array.from(manifest.matchAll(/<uses-permission\s+android:name="([^"]+)"/g), (match) => match[1]);
  return AndroidConfig.Permissions.withPermissions(config, permissions);
}

module.exports = createRunOncePlugin(withOutbox, name, version);

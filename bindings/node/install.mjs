// The package's install script: compiles the Node addon, unless the project is a phone app.
// It never fails the install. An addon that is missing is built, or explained, at its first use.
import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const script = fileURLToPath(import.meta.url);

/** @param {string} file */
function reactNativeIsInReachOf(file) {
  try {
    createRequire(file).resolve('react-native/package.json');
    return true;
  } catch {
    return false;
  }
}

// Outside node_modules this is the repository itself, such as the clone that npm packs for a git URL.
const isDependency = script.split(path.sep).includes('node_modules');
const project = path.resolve(process.env.INIT_CWD ?? '.', 'package.json');
if (isDependency && ![script, project].some(reactNativeIsInReachOf)) {
  spawnSync(process.execPath, [path.join(path.dirname(script), 'build.mjs')], { stdio: 'inherit' });
}

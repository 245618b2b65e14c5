import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

export const read = (...parts) => fs.readFileSync(path.join(...parts), 'utf8');

/** One of the apps that scripts/suites/app makes. */
export function app(name) {
  const root = path.join(import.meta.dirname, '../../build/app', name);
  return {
    root,
    outbox: path.join(root, 'node_modules/react-native-outbox'),
    reactNative: path.join(root, 'node_modules/react-native'),
    run: (program, ...args) => execFileSync(program, args, { cwd: root, encoding: 'utf8', stdio: 'pipe' }),
  };
}

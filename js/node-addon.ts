import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';

import { messageOf, OutboxError, type ErrorCode } from './errors';
import { toJson } from './json';
import type { Binding } from './protocol';
import type { ClientOptions } from './types';

/** bindings/node/addon.cpp */
interface Addon {
  open(options: string, onMessages: (messages: string) => void): Required<Omit<Binding, 'configurePlatform'>>;
}

const ROOT = join(__dirname, '..');
const ADDON = join(ROOT, 'build', 'node', `${process.platform}-${process.arch}.node`);

/** For when the install did not: its scripts were turned off, or the project also holds a phone app. */
function build(): void {
  const { status, error } = spawnSync(process.execPath, [join(ROOT, 'bindings', 'node', 'build.mjs')], {
    env: { ...process.env, ELECTRON_RUN_AS_NODE: '1' },
    stdio: ['ignore', 2, 2],
  });
  if (status !== 0) {
    const cause = error?.message ?? 'the output above has the cause';
    throw new OutboxError('E_UNAVAILABLE', `the Node addon could not be built: ${cause}`);
  }
}

function load(): Addon {
  if (!existsSync(ADDON)) build();
  // Node exports its own OpenSSL, zlib and nghttp2, and the system's libcurl would call a mix of those and its own.
  // Deep binding keeps them apart, but also splits malloc where that is replaced: by a preload, or in Electron.
  const { RTLD_LAZY, RTLD_DEEPBIND = 0 } = constants.dlopen as { RTLD_LAZY: number; RTLD_DEEPBIND?: number };
  const ownMalloc = Boolean(process.env.LD_PRELOAD) || 'electron' in process.versions;
  const module = { exports: {} };
  process.dlopen(module, ADDON, RTLD_LAZY | (ownMalloc ? 0 : RTLD_DEEPBIND));
  return module.exports as Addon;
}

let addon: Addon | undefined;
const open = new Set<Binding>();

export function connectAddon(options: ClientOptions, onMessages: (messages: string) => void): Binding {
  const directory = options.directory ?? process.env.OUTBOX_DIR;
  if (!directory) {
    throw new OutboxError('E_INVALID', "directory: pass the queue's folder to createUploadClient, or set OUTBOX_DIR");
  }
  const json = toJson({ ...options, directory });
  if (!addon) {
    addon = load();
    // process.exit() runs no clean-up of addons, and the queue's threads must not run on while libraries unload.
    process.on('exit', () => open.forEach((binding) => binding.close?.()));
  }
  try {
    const session = addon.open(json, onMessages);
    const binding: Binding = {
      send: session.send,
      rows: session.rows,
      keepAlive: session.keepAlive,
      close() {
        open.delete(binding);
        session.close();
      },
    };
    open.add(binding);
    return binding;
  } catch (thrown) {
    throw new OutboxError((thrown as { code: ErrorCode }).code, messageOf(thrown));
  }
}
